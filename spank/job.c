#include "spank/job.h"

#include <string.h>

#include <slurm/slurm.h>

#include "common/base/text.h"
#include "common/base/vars.h"
#include "common/base/words.h"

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

bool gp_job_runs_launcher(spank_t spank)
{
	static const char daemons[] = "orted,prted,hydra_pmi_proxy,hydra_bstrap_proxy,pmi_proxy";
	uint32_t step_id = 0;
	char **argv = NULL;
	int argc = 0;

	spank_get_item(spank, S_JOB_STEPID, &step_id);
	spank_get_item(spank, S_JOB_ARGV, &argc, &argv);

	/* A step started with --external-launcher gets the job's GPUs, and not a step's. */
	return step_id == SLURM_BATCH_SCRIPT || step_id == SLURM_INTERACTIVE_STEP ||
	       (argc > 0 && gp_list_contains(daemons, basename(argv[0]))) ||
	       !gp_job_variable(spank, "SLURM_STEP_GPUS");
}

bool gp_job_chose_cpus(spank_t spank)
{
	/*
	 * --hint=nomultithread and --threads-per-core imply "threads",
	 * and only limit the threads.
	 */
	const bool threads_implied = gp_job_number(spank, "SLURM_THREADS_PER_CORE") > 0;
	struct gp_span word;

	for (const char *rest = gp_job_variable(spank, "SLURM_CPU_BIND");
	     gp_list_next(&rest, &word);) {
		if (!gp_span_equals(word, "quiet") && !gp_span_equals(word, "verbose") &&
		    !(threads_implied && gp_span_equals(word, "threads")))
			return true;
	}
	return false;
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

void gp_job_say(spank_t spank, const char *format, ...)
{
	const char *const node = gp_job_variable(spank, "SLURMD_NODENAME");
	struct gp_text line = {0};
	va_list arguments;

	gp_text_add(&line, "gpupod: %s: ", node ? node : "this node");
	va_start(arguments, format);
	gp_text_vadd(&line, format, arguments);
	va_end(arguments);
	if (line.data) {
		gp_make_printable(line.data);
		slurm_spank_log("%s", line.data);
	}
	gp_text_free(&line);
}
