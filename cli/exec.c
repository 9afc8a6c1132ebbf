#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/node_options.h"
#include "common/base/words.h"
#include "common/config/launchers.h"
#include "common/config/step_setup.h"

struct worker {
	struct gp_cli_node target;
	struct gp_options options;
	struct gp_rank rank;
};

enum option_id {
	BIND = 1 + GP_OPTION_BIND,
	MAP = 1 + GP_OPTION_MAP,
	VISIBLE = 1 + GP_OPTION_VISIBLE,
	VERBOSE = 1 + GP_OPTION_VERBOSE,
};

static const char help[] = "Usage: gpupod exec [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
			   "Places one worker of a launcher that Slurm cannot see, and runs it:\n\n"
			   "  torchrun --nproc-per-node=8 --no-python gpupod exec python train.py\n"
			   "  mpirun gpupod exec ./app\n\n"
			   "  --bind WHICH         socket, local or none, as --gpupod-bind\n"
			   "  --map HOW            cyclic, block or first, as --gpupod-map\n"
			   "  --visible WHICH      all, own or first, as --gpupod-visible\n"
			   "  --verbose            print the worker's GPUs, CPUs, memory and "
			   "NICs\n" GP_NODE_OPTIONS_HELP;

static bool accept_option(void *context, int id, const char *value, struct gpupod_error *error)
{
	struct worker *const worker = context;

	if (id > GP_OPTION_COUNT)
		return gp_cli_node_accept(&worker->target, id, value, error);
	return gp_options_set(&worker->options, (enum gp_option_id)(id - 1), value, error);
}

/* Where mpirun starts this command itself, nothing else can have changed its mask. */
static bool has_open_mpis_default_mask(const struct worker *worker)
{
	const char *const started = getenv("OMPI_COMMAND");

	return worker->rank.launcher == GP_OPEN_MPI && started &&
	       strcmp(basename(started), "gpupod") == 0 && !gp_binds_ranks(getppid()) &&
	       !gp_environment_binds_ranks(environ);
}

/* A mask that differs from the launcher's is the worker's share, not the set that all divide. */
static bool take_own_cpus(const struct worker *worker, struct gpupod_step *step, unsigned *flags,
			  struct gpupod_error *error)
{
	cpu_set_t own;
	cpu_set_t parent;

	sched_getaffinity(0, sizeof(own), &own);

	const bool is_bound = getppid() > 1 &&
			      sched_getaffinity(getppid(), sizeof(parent), &parent) == 0 &&
			      !CPU_EQUAL(&own, &parent);
	if (is_bound && has_open_mpis_default_mask(worker))
		return gp_step_set_cpu_set(step, &parent, error);
	*flags |= is_bound ? GPUPOD_KEEP_CPUS : 0;
	return gp_step_set_cpu_set(step, &own, error);
}

/* Newer releases of Slurm start mpirun's daemons with "none". */
static bool chose_memory(void)
{
	const char *const words = getenv("SLURM_MEM_BIND");

	return words && !gp_list_contains(words, "none");
}

static bool plan(const struct worker *worker, struct gpupod_step *step, unsigned *flags,
		 struct gpupod_error *error)
{
	const gpupod_gpus gpus =
		gpupod_step_set_user(step, environ, error) ? gpupod_step_find_gpus(step, error) : 0;

	gpupod_step_set_count(step, GPUPOD_TASKS,
			      worker->rank.count
				      ? worker->rank.count
				      : MAX(gp_mask_count(gpus), worker->rank.number + 1));
	gpupod_step_set_count(step, GPUPOD_JOB_NODES,
			      gp_environment_number(environ, "SLURM_JOB_NUM_NODES"));
	gpupod_step_set_count(step, GPUPOD_GPUS_ASKED,
			      gp_environment_number(environ, GP_ASKED_GPUS_VARIABLE));
	*flags = chose_memory() ? GPUPOD_KEEP_MEMORY : 0;
	return gpus &&
	       (!gpupod_node_is_live(worker->target.node) ||
		take_own_cpus(worker, step, flags, error)) &&
	       gpupod_step_plan(step, error);
}

static bool set_variable(void *context, const char *name, const char *value)
{
	(void)context;
	return (value ? setenv(name, value, 1) : unsetenv(name)) == 0;
}

static void say(void *worker, const char *line)
{
	char numbered[2048];

	gp_format_line(numbered, sizeof(numbered), "worker %u: %s",
		       ((const struct worker *)worker)->rank.number, line);
	gp_cli_say(numbered);
}

static void advise(const struct worker *worker, const struct gpupod_step *step, unsigned flags)
{
	if (gpupod_step_warning(step))
		gp_cli_say(gpupod_step_warning(step));
	if (flags & GPUPOD_KEEP_CPUS && worker->options.bind != GP_BIND_NONE)
		gp_cli_say("the launcher has bound the workers, so their masks stay; "
			   "give mpirun '--bind-to none' to put each beside its GPU");
}

static bool place(struct worker *worker, struct gpupod_error *error)
{
	struct gpupod_step *const step =
		gp_step_with_options(worker->target.node, &worker->options, error);
	unsigned flags = 0;
	struct gpupod_task *const task = step && plan(worker, step, &flags, error)
						 ? gpupod_task_new(step, worker->rank.number, error)
						 : NULL;
	const bool placed = task;

	if (placed && worker->rank.number == 0)
		advise(worker, step, flags);
	if (placed) {
		gpupod_task_apply(task, flags, set_variable, say, worker);
		setenv(GP_PLACED_VARIABLE, "1", 1);
	}
	gpupod_task_free(task);
	gpupod_step_free(step);
	return placed;
}

/* Bad input is refused. A node that cannot be read only costs the placement. */
static bool prepare(struct worker *worker, struct gpupod_error *error)
{
	const struct gp_cli_node *const target = &worker->target;

	if (!gp_options_read(&worker->options, environ, error))
		return false;
	if (worker->options.enabled == GP_OFF)
		return true;
	if (!gp_rank_read(environ, &worker->rank, error))
		return false;
	/* A task of srun's own has been placed by the plugin. */
	if (!worker->rank.launcher)
		return getenv("GPUPOD_GPUS") ||
		       gp_fail(error,
			       "exec needs a launcher's local rank: neither LOCAL_RANK nor an "
			       "MPI's, such as OMPI_COMM_WORLD_LOCAL_RANK, is set");

	const bool opened = gp_cli_node_open(&worker->target, error);
	if (!opened &&
	    (target->config_path || target->topology || target->profile || target->nccl_topology))
		return false;
	if (!opened || !place(worker, error)) {
		gp_fail(error, "runs as it was started: %s", error->message);
		say(worker, error->message);
	}
	return true;
}

enum gp_exit gp_cli_exec(int argc, char *argv[])
{
	static const struct option options[] = {
		{"bind", required_argument, NULL, BIND},
		{"map", required_argument, NULL, MAP},
		{"visible", required_argument, NULL, VISIBLE},
		{"verbose", no_argument, NULL, VERBOSE},
		GP_NODE_OPTIONS,
		{0},
	};
	static const struct gp_cli_syntax syntax = {
		.help = help,
		.options = options,
		.takes_operands = true,
		.accept = accept_option,
	};
	struct worker worker = {0};
	struct gpupod_error error;
	enum gp_exit status;

	if (!gp_cli_parse(argc, argv, &syntax, &worker, &status))
		return status;
	if (optind == argc)
		return gp_cli_refuse("exec needs a program to run");

	char **const program = argv + optind;
	if (prepare(&worker, &error)) {
		execvp(program[0], program);
		gp_fail(&error, "cannot run %s: %s", program[0], strerror(errno));
	}
	gp_cli_node_close(&worker.target);
	return gp_cli_refuse("%s", error.message);
}
