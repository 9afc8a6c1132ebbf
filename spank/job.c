#include "spank/job.h"

#include <string.h>

#include <slurm/slurm.h>

#include "common/base/text.h"
#include "common/base/vars.h"
#include "common/base/words.h"
#include "spank/command.h"

char *const *gp_job_environment(spank_t spank)
{
	char **environment = NULL;

	spank_get_item(spank, S_JOB_ENV, &environment);
	return environment;
}

const char *gp_job_variable(spank_t spank, const char *name)
{
	return gp_environment_get(gp_job_environment(spank), name);
}

unsigned gp_job_number(spank_t spank, const char *name)
{
	return gp_environment_number(gp_job_environment(spank), name);
}

bool gp_job_set_variable(void *spank, const char *name, const char *value)
{
	const char *const present = gp_job_variable(spank, name);

	/* A step inherits many from its batch script, and Slurm clears 256 kB to set each. */
	if (value && present && strcmp(value, present) == 0)
		return true;
	return (value ? spank_setenv(spank, name, value, 1) : spank_unsetenv(spank, name)) ==
	       ESPANK_SUCCESS;
}

enum gp_step_kind gp_job_step_kind(spank_t spank)
{
	static const char daemons[] = "orted,prted,hydra_pmi_proxy,hydra_bstrap_proxy,pmi_proxy";
	uint32_t step_id = 0;
	char **argv = NULL;
	int argc = 0;

	spank_get_item(spank, S_JOB_STEPID, &step_id);
	spank_get_item(spank, S_JOB_ARGV, &argc, &argv);
	if (step_id == SLURM_BATCH_SCRIPT)
		return GP_STEP_BATCH_SHELL;
	if (step_id == SLURM_INTERACTIVE_STEP)
		return GP_STEP_INTERACTIVE_SHELL;

	/* A step started with --external-launcher gets the job's GPUs, and not a step's. */
	return (argc > 0 && gp_list_contains(daemons, basename(argv[0]))) ||
			       (gp_job_number(spank, "SLURM_GPUS_ON_NODE") > 0 &&
				!gp_job_variable(spank, "SLURM_STEP_GPUS"))
		       ? GP_STEP_OF_DAEMONS
		       : GP_STEP_OF_TASKS;
}

bool gp_job_may_hold_gpus(spank_t spank)
{
	return !gp_job_variable(spank, GP_NO_GPUS_VARIABLE) &&
	       (gp_job_variable(spank, "SLURM_JOB_GPUS") ||
		gp_job_variable(spank, GP_EXCLUSIVE_VARIABLE));
}

bool gp_job_holds_all_gpus(spank_t spank, unsigned count)
{
	const char *rest = gp_job_variable(spank, "SLURM_JOB_GPUS");
	unsigned held = 0;

	for (struct gp_span gpu; gp_list_next(&rest, &gpu);)
		held++;
	return count > 0 && (held == count || gp_job_variable(spank, GP_EXCLUSIVE_VARIABLE));
}

enum gp_cpu_bind gp_job_cpu_bind(spank_t spank)
{
	const char *const origin = gp_job_variable(spank, GP_CPU_BIND_VARIABLE);
	const char *const words = gp_job_variable(spank, "SLURM_CPU_BIND");
	const bool is_implied = origin && strcmp(origin, GP_CPU_BIND_IMPLIED) == 0;
	const char *const idle_words = is_implied ? "quiet,verbose,threads,cores,sockets"
				       : !origin && gp_job_number(spank, "SLURM_THREADS_PER_CORE")
					       ? "quiet,verbose,threads"
					       : "quiet,verbose";
	struct gp_span word;

	if (gp_list_contains(words, "none"))
		return GP_CPU_BIND_NONE;
	for (const char *rest = words; gp_list_next(&rest, &word);) {
		if (!gp_list_holds(idle_words, word))
			return GP_CPU_BIND_CHOSEN;
	}
	return GP_CPU_BIND_UNSAID;
}

bool gp_job_chose_memory(spank_t spank)
{
	const char *const type = gp_job_variable(spank, "SLURM_MEM_BIND_TYPE");

	return type && *type;
}

unsigned gp_job_local_rank(spank_t spank)
{
	int rank = 0;

	spank_get_item(spank, S_TASK_ID, &rank);
	return (unsigned)rank;
}

unsigned gp_job_local_tasks(spank_t spank)
{
	uint32_t count = 1;

	spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &count);
	return count;
}

void gp_job_label(spank_t spank, struct gp_text *line)
{
	const char *const node = gp_job_variable(spank, "SLURMD_NODENAME");

	gp_text_add(line, "gpupod: %s: ", node ? node : "this node");
}

void gp_job_say(spank_t spank, const char *format, ...)
{
	struct gp_text line = {0};
	va_list arguments;

	gp_job_label(spank, &line);
	va_start(arguments, format);
	gp_text_vadd(&line, format, arguments);
	va_end(arguments);
	if (line.data) {
		gp_make_printable(line.data);
		slurm_spank_log("%s", line.data);
	}
	gp_text_free(&line);
}
