/*
 * The life of a step in slurmstepd.
 * Its state lasts as long as that process, which serves one step.
 */
#include "spank/step.h"

#include <stdio.h>
#include <string.h>

#include "spank/health.h"
#include "spank/pyxis.h"
#include "spank/task.h"

#define SUBMIT_NOTE "GPUPOD_SUBMIT_NOTE"

enum state {
	STEP_IDLE, /* it holds no GPU, or gpupod is off */
	STEP_READY,
	STEP_FAILED,
};

static enum state state;
static struct gpupod_error failure;
static struct gp_prepared_step prepared;
static struct gp_pyxis pyxis;

/* Puts back the GPUPOD_* variables that --export left behind. */
static void restore_variables(spank_t spank)
{
	for (size_t id = 0; id < GP_OPTION_COUNT; id++) {
		const char *const name = gp_option_table[id].variable;
		char copy[64];

		snprintf(copy, sizeof(copy), GP_FORWARDED_PREFIX "%s", name);

		const char *const value = gp_job_variable(spank, copy);
		if (value) {
			spank_setenv(spank, name, value, 0);
			spank_unsetenv(spank, copy);
		}
	}
}

static bool load_config(const struct gp_step_request *request)
{
	for (int i = 0; i < request->argc; i++) {
		gp_text_separate(&prepared.arguments, " ");
		gp_text_add(&prepared.arguments, "%s", request->argv[i]);
	}
	if (prepared.arguments.failed)
		return gp_fail_memory(&failure);
	return gp_config_load_for_node(prepared.arguments.data, &prepared.config, &failure);
}

static enum state get_ready(spank_t spank, const struct gp_step_request *request)
{
	if (gp_job_number(spank, "SLURM_GPUS_ON_NODE") == 0)
		return STEP_IDLE;

	prepared.options = request->options;
	failure = request->refusal;
	if (failure.message[0] ||
	    !gp_options_read(&prepared.options, gp_job_environment(spank), &failure))
		return STEP_FAILED;
	/* A user who turns gpupod off is not troubled by its configuration. */
	if (prepared.options.enabled == GP_OFF)
		return STEP_IDLE;
	if (!load_config(request))
		return STEP_FAILED;
	gp_options_default_to(&prepared.options, &prepared.config.node);
	if (prepared.options.enabled == GP_OFF)
		return STEP_IDLE;

	prepared.node = gp_node_open(&prepared.config, &failure);
	if (!prepared.node)
		return STEP_FAILED;
	prepared.runs_launcher = gp_job_runs_launcher(spank);
	prepared.user_chose_cpus = gp_job_chose_cpus(spank);
	gp_driver_read(prepared.node, &prepared.driver);
	prepared.peers = gp_peers_create(gp_job_local_tasks(spank));
	return prepared.peers || gp_fail_memory(&failure) ? STEP_READY : STEP_FAILED;
}

static void prepare(spank_t spank, const struct gp_step_request *request)
{
	restore_variables(spank);
	state = get_ready(spank, request);
	if (state != STEP_READY)
		return;
	gp_pyxis_prepare(&pyxis, spank, prepared.node, &prepared.config.env);
	gp_launch_read(spank, &prepared);
}

/* Open OnDemand hides what sbatch prints, so the job's output repeats it. */
static void repeat_submit_note(spank_t spank)
{
	const char *const note = gp_job_variable(spank, SUBMIT_NOTE);

	if (!note)
		return;
	for (const char *rest = note; *rest && gp_job_local_rank(spank) == 0;
	     rest += *rest == '\n') {
		const size_t length = strcspn(rest, "\n");
		struct gpupod_error line;

		gp_fail(&line, "%.*s", (int)length, rest);
		slurm_spank_log("%s", line.message);
		rest += length;
	}
	spank_unsetenv(spank, SUBMIT_NOTE);
}

static bool place_task(spank_t spank, struct gp_step_gpus *gpus)
{
	gp_pyxis_before_export(&pyxis, spank);

	const bool placed = gp_task_start(spank, &prepared, gpus, &failure);
	gp_pyxis_after_export(&pyxis, spank);
	return placed;
}

static void leave_task_alone(spank_t spank)
{
	if (state == STEP_READY ? gp_peers_first_to_fail(prepared.peers)
				: state == STEP_FAILED && gp_job_local_rank(spank) == 0)
		gp_job_say(spank, "tasks run as Slurm placed them: %s", failure.message);

	/* What an outer step set describes another node or task. */
	const struct gp_environment_editor editor = gp_job_editor(spank);
	gp_export(gp_job_environment(spank), &(struct gp_vars){0}, &editor, &failure);
}

static bool start_task(spank_t spank)
{
	struct gp_step_gpus gpus = {0};

	repeat_submit_note(spank);
	if (state != STEP_READY || !place_task(spank, &gpus))
		leave_task_alone(spank);
	return state != STEP_READY || gp_launch_check(spank, &prepared, gpus);
}

const struct gp_step_hooks gpupod_step_hooks = {
	.prepare = prepare, .start_task = start_task, .finish = gp_launch_finish};
