/* The job, as slurmstepd shows it. The user controls every variable, so none is trusted. */
#ifndef GPUPOD_SPANK_JOB_H
#define GPUPOD_SPANK_JOB_H

#include <stdint.h>

#include <slurm/spank.h>

#include "common/base/error.h"

/* These stay valid until the next change to the job's environment. */
char *const *gp_job_environment(spank_t spank);
const char *gp_job_variable(spank_t spank, const char *name);

/* A variable's value as a number; 0 if it is unset or anything else. */
unsigned gp_job_number(spank_t spank, const char *name);

/* Its context is the spank_t. */
gpupod_setenv_fn gp_job_set_variable;

/* Whether the step's task is a batch or interactive shell, or a daemon that mpirun started. */
bool gp_job_runs_launcher(spank_t spank);

/*
 * Whether the user gave --cpu-bind.
 * Ask before the tasks fork, when Slurm writes its own choice there.
 */
bool gp_job_chose_cpus(spank_t spank);

/* Whether the user gave --mem-bind. */
bool gp_job_chose_memory(spank_t spank);

/* The task's rank on the node, and how many tasks the step has there. */
unsigned gp_job_local_rank(spank_t spank);
unsigned gp_job_local_tasks(spank_t spank);

/*
 * Prints "gpupod: NODE: ..." on the task's standard error,
 * with control characters made harmless.
 */
void gp_job_say(spank_t spank, const char *format, ...) GP_PRINTF(2, 3);

#endif
