/* The job, as slurmstepd shows it. The user controls every variable, so none is trusted. */
#ifndef GPUPOD_SPANK_JOB_H
#define GPUPOD_SPANK_JOB_H

#include <stdint.h>

#include <slurm/spank.h>

#include "common/base/text.h"

/* These stay valid until the next change to the job's environment. */
char *const *gp_job_environment(spank_t spank);
const char *gp_job_variable(spank_t spank, const char *name);

/* A variable's value as a number; 0 if it is unset or anything else. */
unsigned gp_job_number(spank_t spank, const char *name);

/* Its context is the spank_t. */
gpupod_setenv_fn gp_job_set_variable;

enum gp_step_kind {
	GP_STEP_OF_TASKS,
	GP_STEP_OF_DAEMONS, /* which mpirun started */
	GP_STEP_BATCH_SHELL,
	GP_STEP_INTERACTIVE_SHELL,
};

enum gp_step_kind gp_job_step_kind(spank_t spank);

static inline bool gp_step_is_shell(enum gp_step_kind kind)
{
	return kind == GP_STEP_BATCH_SHELL || kind == GP_STEP_INTERACTIVE_SHELL;
}

/* Whether there is a sign that the job holds GPUs here, which this step did not decline. */
bool gp_job_may_hold_gpus(spank_t spank);

/* Whether that sign says that the job holds all `count` of the node's. */
bool gp_job_holds_all_gpus(spank_t spank, unsigned count);

enum gp_cpu_bind {
	GP_CPU_BIND_UNSAID, /* or merely implied by another option */
	GP_CPU_BIND_NONE,
	GP_CPU_BIND_CHOSEN,
};

/*
 * What the user gave as --cpu-bind.
 * Ask before the tasks fork, when Slurm writes its own choice there.
 */
enum gp_cpu_bind gp_job_cpu_bind(spank_t spank);

/* Whether the user gave --mem-bind. */
bool gp_job_chose_memory(spank_t spank);

/* The task's rank on the node, and how many tasks the step has there. */
unsigned gp_job_local_rank(spank_t spank);
unsigned gp_job_local_tasks(spank_t spank);

/* Adds "gpupod: NODE: ". */
void gp_job_label(spank_t spank, struct gp_text *line);

/*
 * Prints "gpupod: NODE: ..." on the task's standard error,
 * with control characters made harmless.
 */
void gp_job_say(spank_t spank, const char *format, ...) GP_PRINTF(2, 3);

#endif
