#include "spank/ending.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <slurm/slurm.h>

#define SRUN_LIMIT_MS 5000
#define PAUSE_MS 10

static bool is_watched;
static bool has_lines; /* for the job's output */
static int status = GPUPOD_NOT_STARTED;

void gp_ending_prepare(const struct gp_prepared_step *prepared)
{
	struct gpupod_error error;

	has_lines = prepared->options.check != GP_CHECK_OFF || prepared->options.verbose;
	if (!has_lines && !gpupod_config_get(prepared->config, "history"))
		return;
	is_watched = gpupod_step_watch(prepared->step, &error);
	if (!is_watched)
		slurm_info("gpupod: %s", error.message);
}

/*
 * When a job is cancelled its script dies at once, and Slurm then kills the script's srun, which
 * has yet to pass on its step's last lines. The script's process group empties when srun has.
 */
static void wait_for_srun(spank_t spank)
{
	pid_t script = 0;

	spank_get_item(spank, S_TASK_PID, &script);
	for (unsigned ms = 0; script > 1 && kill(-script, 0) == 0 && ms < SRUN_LIMIT_MS;
	     ms += PAUSE_MS)
		usleep(PAUSE_MS * 1000);
}

void gp_ending_note_task(spank_t spank)
{
	int task_status = 0;

	spank_get_item(spank, S_TASK_EXIT_STATUS, &task_status);
	if (status == GPUPOD_NOT_STARTED || status == 0)
		status = task_status;
}

static void say(void *spank, const char *line)
{
	gp_job_say(spank, "%s", line);
}

static const char *name_step(spank_t spank, char *number, size_t size)
{
	uint32_t id = 0;

	spank_get_item(spank, S_JOB_STEPID, &id);
	snprintf(number, size, "%u", id);
	return id == SLURM_BATCH_SCRIPT       ? "batch"
	       : id == SLURM_INTERACTIVE_STEP ? "interactive"
					      : number;
}

static const char *name_array_task(spank_t spank, char *name, size_t size)
{
	uint32_t array = 0;
	uint32_t task = NO_VAL;

	spank_get_item(spank, S_JOB_ARRAY_ID, &array);
	spank_get_item(spank, S_JOB_ARRAY_TASK_ID, &task);
	snprintf(name, size, "%u_%u", array, task);
	return array && array != NO_VAL && task != NO_VAL ? name : NULL;
}

void gp_ending_review(spank_t spank, const struct gp_prepared_step *prepared)
{
	const bool has_run = status != GPUPOD_NOT_STARTED;
	char step[16];
	char array[32];
	struct gpupod_error error;
	struct gpupod_ending ending = {
		/* This is slurmstepd's own variable, and not the job's. */
		.node = getenv("SLURMD_NODENAME"),
		.array = name_array_task(spank, array, sizeof(array)),
		.step = name_step(spank, step, sizeof(step)),
		.is_shell = gp_step_is_shell(prepared->kind),
		/* Slurm sets it anew as each task ends. */
		.user = has_run ? gp_job_variable(spank, "SLURM_JOB_USER") : NULL,
		.status = status,
	};

	if (!is_watched || !ending.node)
		return;
	if (has_lines && has_run && prepared->kind == GP_STEP_BATCH_SHELL && WIFSIGNALED(status) &&
	    WTERMSIG(status) == SIGTERM)
		wait_for_srun(spank);
	spank_get_item(spank, S_JOB_ID, &ending.job);
	spank_get_item(spank, S_JOB_UID, &ending.uid);
	if (!gpupod_step_review(prepared->step, &ending, has_run ? say : NULL, spank, &error))
		slurm_info("gpupod: %s", error.message);
}
