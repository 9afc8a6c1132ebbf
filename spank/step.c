/*
 * The life of a step in slurmstepd.
 * Its state lasts as long as that process, which serves one step.
 */
#include "spank/step.h"

#include <string.h>

#include "common/config/launchers.h"
#include "common/config/step_setup.h"
#include "spank/cpuset.h"
#include "spank/ending.h"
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
static unsigned ended_tasks;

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

static bool site_allows(const char *key)
{
	return strcmp(gpupod_config_get(prepared.config, key), "yes") == 0;
}

static bool describe_step(spank_t spank)
{
	struct gpupod_step *const step = prepared.step;

	prepared.kind = gp_job_step_kind(spank);
	/* A shell may have inherited the variable, and mpirun sets it for its daemons. */
	if (prepared.kind == GP_STEP_OF_TASKS)
		prepared.cpu_bind = gp_job_cpu_bind(spank);
	gpupod_step_set_count(step, GPUPOD_TASKS,
			      prepared.kind == GP_STEP_OF_TASKS ? gp_job_local_tasks(spank) : 0);
	gpupod_step_set_count(step, GPUPOD_GPUS_ON_NODE, prepared.gpu_count);
	gpupod_step_set_count(step, GPUPOD_GPUS_ASKED,
			      gp_job_number(spank, GP_ASKED_GPUS_VARIABLE));
	gpupod_step_set_count(step, GPUPOD_JOB_NODES, gp_job_number(spank, "SLURM_JOB_NUM_NODES"));
	gpupod_step_set_count(step, GPUPOD_JOB_COMPONENTS, gp_job_number(spank, "SLURM_HET_SIZE"));
	prepared.peers = gp_peers_create(gp_job_local_tasks(spank));
	return prepared.peers || gp_fail_memory(&failure);
}

static bool start_step(spank_t spank)
{
	prepared.node = gpupod_node_open(prepared.config, &failure);
	if (!prepared.node)
		return false;
	if (prepared.borrows_gpus) {
		prepared.gpu_count = gpupod_node_gpu_count(prepared.node);
		if (!gp_job_holds_all_gpus(spank, prepared.gpu_count))
			return false;
	}
	prepared.step = gp_step_with_options(prepared.node, &prepared.options, &failure);
	return prepared.step && describe_step(spank);
}

static bool may_bind(void)
{
	return gpupod_node_is_live(prepared.node) && prepared.options.bind != GP_BIND_NONE;
}

/* No other step of the job can then hold a GPU here. Slurm counts MIG slices as GPUs. */
static bool should_widen(spank_t spank)
{
	const char *const devices = gp_job_variable(spank, "CUDA_VISIBLE_DEVICES");

	return site_allows("widen_steps") && may_bind() && prepared.kind == GP_STEP_OF_TASKS &&
	       prepared.cpu_bind == GP_CPU_BIND_UNSAID && !prepared.borrows_gpus &&
	       prepared.gpu_count == gpupod_node_gpu_count(prepared.node) &&
	       !(devices && strstr(devices, "MIG-"));
}

/* With a task for each GPU there is nothing to share out, and so no follower to pay for. */
static void start_following(spank_t spank)
{
	uid_t user;
	gid_t group;

	prepared.follows = site_allows("follow_workers") && may_bind() &&
			   prepared.cpu_bind != GP_CPU_BIND_CHOSEN &&
			   gp_job_local_tasks(spank) < prepared.gpu_count &&
			   spank_get_item(spank, S_JOB_UID, &user) == ESPANK_SUCCESS &&
			   spank_get_item(spank, S_JOB_GID, &group) == ESPANK_SUCCESS;
	if (prepared.follows)
		gpupod_step_follow(prepared.step, user, group, &prepared.why_unfollowed);
}

static enum state get_ready(spank_t spank, const struct gp_step_request *request)
{
	prepared.gpu_count = gp_job_number(spank, "SLURM_GPUS_ON_NODE");
	prepared.borrows_gpus = prepared.gpu_count == 0;
	if (prepared.borrows_gpus && !gp_job_may_hold_gpus(spank))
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
	/* A step that named no GPU is not troubled with gpupod's failures. */
	if (state == STEP_FAILED && prepared.borrows_gpus)
		state = STEP_IDLE;
	if (state != STEP_READY)
		return;
	gp_pyxis_prepare(&pyxis, spank, prepared.node);
	gp_ending_prepare(&prepared);
	gp_launch_prepare(&prepared);
	prepared.widens = should_widen(spank);
	start_following(spank);
}

static void admit_task(spank_t spank)
{
	pid_t task;

	if (prepared.widens && gp_job_local_rank(spank) == 0 &&
	    spank_get_item(spank, S_TASK_PID, &task) == ESPANK_SUCCESS)
		gp_cpuset_widen(task);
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

/* Only a task can tell, as slurmstepd is outside the step's device cgroup. */
static bool can_open_all_gpus(void)
{
	struct gpupod_error ignored;

	return gp_mask_count(gpupod_step_find_gpus(prepared.step, &ignored)) == prepared.gpu_count;
}

static bool start_task(spank_t spank)
{
	repeat_submit_note(spank);
	spank_unsetenv(spank, GP_PLACED_VARIABLE);
	if (state == STEP_READY && prepared.borrows_gpus && !can_open_all_gpus()) {
		gp_pyxis_cancel(&pyxis, spank);
		state = STEP_IDLE;
	}
	if (state != STEP_READY || !place_task(spank))
		leave_task_alone(spank);
	return state != STEP_READY || gp_launch_check(spank, &prepared);
}

/*
 * After the last task, Slurm waits for the step's cgroup to empty. Any step may have run one of
 * gpupod's commands, and so have a stuck child.
 */
static void end_step(spank_t spank)
{
	uid_t user;

	gp_ending_review(spank, &prepared);
	if (spank_get_item(spank, S_JOB_UID, &user) == ESPANK_SUCCESS)
		gpupod_step_finish(prepared.step, user);
}

static void end_task(spank_t spank)
{
	gp_ending_note_task(spank);
	if (++ended_tasks == gp_job_local_tasks(spank))
		end_step(spank);
}

/* No task has ended if the launch failed. */
static void finish(spank_t spank)
{
	if (ended_tasks < gp_job_local_tasks(spank) && state == STEP_READY)
		end_step(spank);
	gp_launch_finish(spank, &prepared);
}

const struct gp_step_hooks gpupod_step_hooks = {
	.prepare = prepare,
	.admit_task = admit_task,
	.start_task = start_task,
	.end_task = end_task,
	.finish = finish,
};
