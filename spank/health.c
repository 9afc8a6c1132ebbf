#include "spank/health.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include <slurm/slurm.h>

#include "spank/monitor.h"
#include "spank/told.h"

#define TASK_SHARING_RELEASE SLURM_VERSION_NUM(23, 11, 0)
#define TELLING_LIMIT_MS 10000
#define PAUSE_MS 10

/* Shared with the tasks, under --gpupod-check=fail. */
struct stop {
	atomic_bool first_task_is_done;
	atomic_bool claimed; /* by the task that tells why */
	atomic_bool told;
};

static bool is_checked;
static struct gpupod_error failure;
static struct stop *stop;

static uint32_t step_number(spank_t spank)
{
	uint32_t number = 0;

	spank_get_item(spank, S_JOB_STEPID, &number);
	return number;
}

/* Someone at a prompt can decide for themselves, and may want to look at the node. */
static bool is_enforced(const struct gp_prepared_step *prepared)
{
	return prepared->options.check == GP_CHECK_FAIL &&
	       prepared->kind != GP_STEP_INTERACTIVE_SHELL;
}

void gp_launch_prepare(const struct gp_prepared_step *prepared)
{
	/* What a shell will do with the fabric is not known. */
	const enum gpupod_checks checks = prepared->options.check == GP_CHECK_OFF ? GPUPOD_NO_CHECKS
					  : gp_step_is_shell(prepared->kind) ? GPUPOD_CUDA_CHECKS
									     : GPUPOD_ALL_CHECKS;
	struct gpupod_error error;

	if (gpupod_step_prepare(prepared->step, checks, &error))
		is_checked = checks != GPUPOD_NO_CHECKS;
	else if (checks != GPUPOD_NO_CHECKS)
		failure = error;
	if (is_checked && is_enforced(prepared)) {
		void *const shared = mmap(NULL, sizeof(*stop), PROT_READ | PROT_WRITE,
					  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

		stop = shared == MAP_FAILED ? NULL : shared;
		gp_monitor_prepare(prepared->config);
	}
}

static bool has_failed(const struct gpupod_findings *findings)
{
	const struct gpupod_finding *finding;

	for (size_t i = 0; findings && (finding = gpupod_findings_get(findings, i)); i++) {
		if (finding->status == GPUPOD_FAIL)
			return true;
	}
	return false;
}

/* Whether the job's shell has told of this finding and all that share its line. */
static bool is_repeat(spank_t spank, const struct gpupod_findings *findings, size_t index)
{
	const struct gpupod_finding *const first = gpupod_findings_get(findings, index);
	const struct gpupod_finding *finding;

	while ((finding = gpupod_findings_get(findings, index++))) {
		if (finding->fix == first->fix &&
		    !gp_was_told(spank, finding->fix, finding->subject))
			return false;
	}
	return true;
}

static void tell(spank_t spank, const struct gpupod_findings *findings, bool repeats)
{
	const struct gpupod_finding *finding;

	for (size_t i = 0; findings && (finding = gpupod_findings_get(findings, i)); i++) {
		if (finding->summary && (repeats || !is_repeat(spank, findings, i)))
			gp_job_say(spank, "%s", finding->summary);
	}
}

static void note_as_told(spank_t spank, const struct gpupod_findings *findings)
{
	const struct gpupod_finding *finding;

	for (size_t i = 0; findings && (finding = gpupod_findings_get(findings, i)); i++)
		gp_note_as_told(spank, finding->fix, finding->subject);
}

/* The cause is srun's options, the same on every node, so only the step's first node tells. */
static void tell_of_hidden_peers(spank_t spank)
{
	if (gp_job_number(spank, "SLURM_NODEID") == 0)
		gp_job_say(spank,
			   "Slurm hides each task's GPUs from the others, so NCCL and MPI cannot "
			   "use NVLink or CUDA IPC between them. Fix: add %s to srun",
			   SLURM_VERSION_NUMBER >= TASK_SHARING_RELEASE
				   ? "--gres-flags=allow-task-sharing or --gpu-bind=none"
				   : "--gpu-bind=none (or, from Slurm 23.11, "
				     "--gres-flags=allow-task-sharing)");
}

static void wait_for(const atomic_bool *flag)
{
	for (unsigned ms = 0; !*flag && ms < TELLING_LIMIT_MS; ms += PAUSE_MS)
		usleep(PAUSE_MS * 1000);
}

/*
 * The first task tells why, unless it has passed: tasks that do not know each other's GPUs may
 * disagree. All wait for the one that tells, as --kill-on-bad-exit would kill it.
 */
static void stop_task(spank_t spank, bool is_first, const struct gpupod_findings *findings)
{
	if (stop && !is_first)
		wait_for(&stop->first_task_is_done);
	if (stop ? atomic_exchange(&stop->claimed, true) : !is_first) {
		if (stop)
			wait_for(&stop->told);
		return;
	}
	if (!is_first)
		tell(spank, findings, true);
	gp_job_say(spank,
		   "the %s is stopped, as a check failed; --gpupod-check=warn would let it run",
		   step_number(spank) == SLURM_BATCH_SCRIPT ? "job" : "step");
	if (stop)
		stop->told = true;
}

bool gp_launch_check(spank_t spank, const struct gp_prepared_step *prepared)
{
	const bool is_first = gp_job_local_rank(spank) == 0;
	const bool enforces = is_enforced(prepared);
	/* Each task reaches the same verdict alone, which is cheaper than waiting for another's. */
	struct gpupod_findings *const findings =
		is_checked && (is_first || enforces) ? gpupod_step_check(prepared->step, &failure)
						     : NULL;
	const bool stops = enforces && has_failed(findings);

	if (is_first && is_checked && prepared->kind == GP_STEP_OF_TASKS &&
	    gp_job_local_tasks(spank) > 1 &&
	    gpupod_step_shortfall(prepared->step, GPUPOD_HIDDEN_GPUS) > 0)
		tell_of_hidden_peers(spank);
	if (is_first)
		tell(spank, findings, stops);
	if (gp_step_is_shell(prepared->kind))
		note_as_told(spank, findings);
	if (is_first && !findings && failure.message[0])
		gp_job_say(spank, "the node was not checked: %s", failure.message);
	if (stops)
		stop_task(spank, is_first, findings);
	if (is_first && stop)
		stop->first_task_is_done = true;
	gpupod_findings_free(findings);
	return !stops;
}

/* Only a heterogeneous job's first part stands for them all. The job's variables could name any. */
static uint32_t leading_job(uint32_t job)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
	const slurm_step_id_t id = {.job_id = job, .step_id = NO_VAL, .step_het_comp = NO_VAL};
#else
	const uint32_t id = job;
#endif
	job_info_msg_t *answer = NULL;

	if (slurm_load_job(&answer, id, SHOW_ALL) != SLURM_SUCCESS)
		return job;
	if (answer->record_count > 0 && answer->job_array[0].het_job_id)
		job = answer->job_array[0].het_job_id;
	slurm_free_job_info_msg(answer);
	return job;
}

/* Left alone, the other nodes' tasks would wait for this node's until the job's time limit. */
static void end_on_other_nodes(spank_t spank)
{
	uint32_t job = 0;
	uint32_t nodes = 0;

	spank_get_item(spank, S_JOB_ID, &job);
	spank_get_item(spank, S_JOB_NNODES, &nodes);
	if (gp_job_number(spank, "SLURM_HET_SIZE") > 1)
		job = leading_job(job);
	else if (nodes < 2)
		return;

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
	slurm_step_id_t step = {
		.job_id = job, .step_id = step_number(spank), .step_het_comp = NO_VAL};
	const int result = slurm_kill_job_step(&step, SIGKILL, 0);
#elif SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
	const int result = slurm_kill_job_step(job, step_number(spank), SIGKILL, 0);
#else
	const int result = slurm_kill_job_step(job, step_number(spank), SIGKILL);
#endif
	if (result != SLURM_SUCCESS)
		slurm_info("gpupod: cannot end step %u.%u on its other nodes: %m", job,
			   step_number(spank));
}

void gp_launch_finish(spank_t spank, const struct gp_prepared_step *prepared)
{
	if (!stop || !stop->claimed)
		return;
	if (!gp_step_is_shell(prepared->kind))
		end_on_other_nodes(spank);
	gp_monitor_run();
}
