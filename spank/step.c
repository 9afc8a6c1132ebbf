/*
 * The life of a step in slurmstepd.
 * Its state lasts as long as that process, which serves one step.
 */
#include "spank/step.h"

#include <string.h>

#include "common/config/step_setup.h"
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

/* Puts back the GPUPOD_* variables that --export left behind. An option's copy is for exec. */
static void restore_variables(spank_t spank, const struct gp_options *options)
{
	for (size_t id = 0; id < GP_OPTION_COUNT; id++) {
		const struct gp_option *const option = &gp_option_table[id];
		const char *const value = gp_job_variable(spank, option->forwarded);

		if (value && !options->given[id]) {
			spank_setenv(spank, option->variable, value, 0);
			spank_unsetenv(spank, option->forwarded);
		}
	}
}

static bool load_config(const struct gp_step_request *request)
{
	struct gp_text arguments = {0};

	for (int i = 0; i < request->argc; i++) {
		gp_text_separate(&arguments, " ");
		gp_text_put(&arguments, request->argv[i]);
	}
	if (arguments.failed)
		gp_fail_memory(&failure);
	else
		prepared.config = gpupod_config_load(NULL, arguments.data, 0, &failure);
	gp_text_free(&arguments);
	return prepared.config;
}

static void default_to_site(enum gp_option_id id, const char *key)
{
	if (!prepared.options.given[id])
		gp_options_set(&prepared.options, id, gpupod_config_get(prepared.config, key),
			       &failure);
}

static bool start_step(spank_t spank)
{
	prepared.node = gpupod_node_open(prepared.config, &failure);
	if (prepared.node)
		prepared.step = gp_step_with_options(prepared.node, &prepared.options, &failure);
	if (!prepared.step)
		return false;
	prepared.runs_launcher = gp_job_runs_launcher(spank);
	prepared.user_chose_cpus = gp_job_chose_cpus(spank);
	gpupod_step_set_count(prepared.step, GPUPOD_TASKS,
			      prepared.runs_launcher ? 0 : gp_job_local_tasks(spank));
	gpupod_step_set_count(prepared.step, GPUPOD_GPUS_ON_NODE,
			      gp_job_number(spank, "SLURM_GPUS_ON_NODE"));
	gpupod_step_set_count(prepared.step, GPUPOD_JOB_NODES,
			      gp_job_number(spank, "SLURM_JOB_NUM_NODES"));
	gpupod_step_set_count(prepared.step, GPUPOD_JOB_COMPONENTS,
			      gp_job_number(spank, "SLURM_HET_SIZE"));
	prepared.peers = gp_peers_create(gp_job_local_tasks(spank));
	return prepared.peers || gp_fail_memory(&failure);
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
	default_to_site(GP_OPTION_ENABLED, "default");
	default_to_site(GP_OPTION_CHECK, "check");
	if (prepared.options.enabled == GP_OFF)
		return STEP_IDLE;
	return start_step(spank) ? STEP_READY : STEP_FAILED;
}

static void prepare(spank_t spank, const struct gp_step_request *request)
{
	restore_variables(spank, &request->options);
	state = get_ready(spank, request);
	if (state != STEP_READY)
		return;
	gp_pyxis_prepare(&pyxis, spank, prepared.node);
	gp_launch_prepare(spank, &prepared);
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
		char line[1024];

		gp_format_line(line, sizeof(line), "%.*s", (int)length, rest);
		slurm_spank_log("%s", line);
		rest += length;
	}
	spank_unsetenv(spank, SUBMIT_NOTE);
}

static bool place_task(spank_t spank)
{
	gp_pyxis_before_export(&pyxis, spank);

	const bool placed = gp_task_start(spank, &prepared, &failure);
	gp_pyxis_after_export(&pyxis, spank);
	return placed;
}

static void leave_task_alone(spank_t spank)
{
	if (state == STEP_READY ? gp_peers_first_to_fail(prepared.peers)
				: state == STEP_FAILED && gp_job_local_rank(spank) == 0)
		gp_job_say(spank, "tasks run as Slurm placed them: %s", failure.message);

	/* What an outer step set describes another node or task. */
	gpupod_unset_inherited(gp_job_environment(spank), gp_job_set_variable, spank, &failure);
}

static bool start_task(spank_t spank)
{
	repeat_submit_note(spank);
	if (state != STEP_READY || !place_task(spank))
		leave_task_alone(spank);
	return state != STEP_READY || gp_launch_check(spank, &prepared);
}

/*
 * After the last task, Slurm waits for the step's cgroup to empty. Any step may have run one of
 * gpupod's commands, and so have a stuck child.
 */
static void end_task(spank_t spank)
{
	static unsigned ended;
	uid_t user;

	if (++ended == gp_job_local_tasks(spank) &&
	    spank_get_item(spank, S_JOB_UID, &user) == ESPANK_SUCCESS)
		gpupod_step_finish(prepared.step, user);
}

const struct gp_step_hooks gpupod_step_hooks = {.prepare = prepare,
						.start_task = start_task,
						.end_task = end_task,
						.finish = gp_launch_finish};
