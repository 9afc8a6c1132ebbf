#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/node_options.h"
#include "cli/plan_report.h"
#include "common/base/cpulist.h"
#include "common/base/words.h"
#include "common/config/step_setup.h"

#define MOST_GPUS (8 * sizeof(gpupod_gpus))

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_SVG,
};

struct settings {
	struct gp_cli_node target;
	struct gp_options options;
	unsigned task_count;
	unsigned cpus_per_task;
	const char *cpus;
	gpupod_gpus gpus;
	bool binds_tasks;
	gpupod_gpus task_gpus[GP_MAX_TASKS];
	unsigned bound_tasks;
	unsigned job_nodes;
	enum format format;
};

enum option_id {
	NTASKS = 1,
	GPUS,
	CPUS,
	CPUS_PER_TASK,
	TASK_GPUS,
	NODES,
	BIND,
	MAP,
	JSON,
	SVG,
};

static const char help[] =
	"Usage: gpupod plan --ntasks N [OPTION]...\n"
	"Shows what the SPANK plugin gives each task of a step on one node,\n"
	"and how NCCL will reach other nodes from each GPU.\n\n"
	"  --ntasks N           the step's tasks on this node\n"
	"  --gpus 0,1,4         the GPUs that it holds, numbered in PCI order (default: all)\n"
	"  --cpus 0-31,64-95    the CPUs that it holds (default: all)\n"
	"  --cpus-per-task C    as srun's option\n"
	"  --task-gpus 0,0,1,1  Slurm's own binding: a GPU for each task\n"
	"  --nodes N            the job's node count (default: 2)\n"
	"  --bind WHICH         socket, local or none, as --gpupod-bind\n"
	"  --map HOW            cyclic, block or first, as --gpupod-map\n" GP_NODE_OPTIONS_HELP
	"  --json               print JSON\n"
	"  --svg                draw the node and its tasks\n";

static const struct option options[] = {
	{"ntasks", required_argument, NULL, NTASKS},
	{"gpus", required_argument, NULL, GPUS},
	{"cpus", required_argument, NULL, CPUS},
	{"cpus-per-task", required_argument, NULL, CPUS_PER_TASK},
	{"task-gpus", required_argument, NULL, TASK_GPUS},
	{"nodes", required_argument, NULL, NODES},
	{"bind", required_argument, NULL, BIND},
	{"map", required_argument, NULL, MAP},
	{"json", no_argument, NULL, JSON},
	{"svg", no_argument, NULL, SVG},
	GP_NODE_OPTIONS,
	{0},
};

static bool accept_gpus(gpupod_gpus *gpus, const char *list, struct gpupod_error *error)
{
	cpu_set_t numbers;

	if (!gp_cpulist_parse(list, &numbers, error))
		return false;
	*gpus = 0;
	for (unsigned i = 0; i < CPU_SETSIZE; i++) {
		if (!CPU_ISSET(i, &numbers))
			continue;
		if (i >= MOST_GPUS)
			return gp_fail(error, "there is no GPU %u", i);
		*gpus |= gp_bit(i);
	}
	return true;
}

static bool accept_task_gpus(struct settings *settings, const char *list,
			     struct gpupod_error *error)
{
	struct gp_span item;
	uint64_t gpu;

	settings->binds_tasks = true;
	for (settings->bound_tasks = 0; gp_list_next(&list, &item); settings->bound_tasks++) {
		if (settings->bound_tasks == GP_MAX_TASKS)
			return gp_fail(error, "more than the limit of %d tasks", GP_MAX_TASKS);
		if (!gp_parse_number(item, 0, MOST_GPUS - 1, &gpu, error))
			return false;
		settings->task_gpus[settings->bound_tasks] = gp_bit((unsigned)gpu);
	}
	return true;
}

static bool accept_format(struct settings *settings, enum format format, struct gpupod_error *error)
{
	if (settings->format != FORMAT_TABLE && settings->format != format)
		return gp_fail(error, "give only one of --json and --svg");
	settings->format = format;
	return true;
}

static bool accept_option(void *context, int id, const char *value, struct gpupod_error *error)
{
	struct settings *const settings = context;
	cpu_set_t cpus;

	switch (id) {
	case NTASKS:
		return gp_cli_parse_count(value, 1, GP_MAX_TASKS, &settings->task_count, error);
	case GPUS:
		return accept_gpus(&settings->gpus, value, error);
	case CPUS:
		settings->cpus = value;
		return gp_cpulist_parse(value, &cpus, error);
	case CPUS_PER_TASK:
		return gp_cli_parse_count(value, 1, CPU_SETSIZE, &settings->cpus_per_task, error);
	case TASK_GPUS:
		return accept_task_gpus(settings, value, error);
	case NODES:
		return gp_cli_parse_count(value, 1, INT32_MAX, &settings->job_nodes, error);
	case BIND:
		return gp_options_set(&settings->options, GP_OPTION_BIND, value, error);
	case MAP:
		return gp_options_set(&settings->options, GP_OPTION_MAP, value, error);
	case JSON:
		return accept_format(settings, FORMAT_JSON, error);
	case SVG:
		return accept_format(settings, FORMAT_SVG, error);
	default:
		return gp_cli_node_accept(&settings->target, id, value, error);
	}
}

static bool describe(const struct settings *settings, struct gpupod_step *step,
		     struct gpupod_error *error)
{
	gpupod_step_set_count(step, GPUPOD_TASKS, settings->task_count);
	gpupod_step_set_count(step, GPUPOD_CPUS_PER_TASK, settings->cpus_per_task);
	gpupod_step_set_count(step, GPUPOD_JOB_NODES, settings->job_nodes);
	if (settings->cpus && !gpupod_step_set_cpus(step, settings->cpus, error))
		return gp_fail(error, "--cpus: %s", error->message);

	const gpupod_gpus gpus =
		settings->gpus ? settings->gpus
			       : gp_mask_below(gpupod_node_gpu_count(settings->target.node));
	return gpupod_step_set_gpus(step, gpus, settings->task_gpus,
				    settings->binds_tasks ? settings->task_count : 0, error) &&
	       gpupod_step_set_user(step, environ, error);
}

static bool print_picture(const struct gpupod_step *step, struct gpupod_error *error)
{
	char *const svg = gpupod_step_draw(step, error);

	if (!svg)
		return false;
	fputs(svg, stdout);
	free(svg);
	return true;
}

static bool print_plan(const struct settings *settings, struct gpupod_error *error)
{
	const struct gpupod_node *const node = settings->target.node;
	struct gpupod_step *const step = gp_step_with_options(node, &settings->options, error);
	const bool printed =
		step && describe(settings, step, error) && gpupod_step_plan(step, error) &&
		(settings->format == FORMAT_SVG
			 ? print_picture(step, error)
			 : gp_plan_report_print(node, step, settings->task_count,
						settings->job_nodes > 1,
						settings->format == FORMAT_JSON, error));

	if (printed && gpupod_step_warning(step))
		gp_cli_say(gpupod_step_warning(step));
	gpupod_step_free(step);
	return printed;
}

enum gp_exit gp_cli_plan(int argc, char *argv[])
{
	static const struct gp_cli_syntax syntax = {
		.help = help,
		.options = options,
		.accept = accept_option,
	};
	struct settings settings = {.job_nodes = 2};
	struct gpupod_error error;
	enum gp_exit status;

	if (!gp_cli_parse(argc, argv, &syntax, &settings, &status))
		return status;
	if (settings.task_count == 0)
		return gp_cli_refuse("plan needs --ntasks, the number of tasks on the node");
	if (settings.binds_tasks && settings.bound_tasks != settings.task_count)
		return gp_cli_refuse("--task-gpus names %u GPUs for %u tasks", settings.bound_tasks,
				     settings.task_count);

	const bool good = gp_options_read(&settings.options, environ, &error) &&
			  gp_cli_node_open(&settings.target, &error) &&
			  print_plan(&settings, &error);

	gp_cli_node_close(&settings.target);
	return good ? GP_EXIT_FINE : gp_cli_refuse("%s", error.message);
}
