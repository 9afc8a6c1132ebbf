#include "spank/health.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include <slurm/slurm.h>

#include "common/health/health.h"

#define TASK_SHARING_RELEASE SLURM_VERSION_NUM(23, 11, 0)
#define TELLING_LIMIT_MS 10000
#define PAUSE_MS 10

static struct gp_scope scope;
static struct gp_facts *facts;
static struct gpupod_error failure;
static atomic_bool *stopped; /* shared with the tasks; NULL unless a failed check stops them */

/* Steps of one node each may still talk to one another, so it is the job that counts. */
static bool is_multi_node(spank_t spank)
{
	return gp_job_number(spank, "SLURM_JOB_NUM_NODES") > 1 ||
	       gp_job_number(spank, "SLURM_HET_SIZE") > 1;
}

static uint32_t step_number(spank_t spank)
{
	uint32_t number = 0;

	spank_get_item(spank, S_JOB_STEPID, &number);
	return number;
}

void gp_launch_read(spank_t spank, const struct gp_prepared_step *prepared)
{
	const uint32_t step = step_number(spank);

	/* A shell would only repeat what its steps say, and must survive to start them. */
	if (prepared->options.check == GP_CHECK_OFF || prepared->node->source == GP_NODE_XML ||
	    step == SLURM_BATCH_SCRIPT || step == SLURM_INTERACTIVE_STEP)
		return;

	/* Only the tasks can tell which GPUs are the step's, so all are read. */
	scope = gp_scope_whole_node(&prepared->config, prepared->node, NULL);
	scope.at_launch = true;
	scope.multi_node = is_multi_node(spank);
	scope.multi_gpu = gp_job_number(spank, "SLURM_GPUS_ON_NODE") > 1;
	facts = gp_health_read(&scope, &failure);
	if (facts && prepared->options.check == GP_CHECK_FAIL) {
		void *const shared = mmap(NULL, sizeof(*stopped), PROT_READ | PROT_WRITE,
					  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

		stopped = shared == MAP_FAILED ? NULL : shared;
	}
}

static bool judge(spank_t spank, const struct gp_prepared_step *prepared, gp_mask gpus,
		  struct gp_findings *findings)
{
	struct gp_user user = {0};
	struct gp_scope own = scope;
	bool good = gp_user_read(&user, gp_job_environment(spank), &prepared->node->root, &failure);

	own.user = &user;
	if (gpus)
		own.gpus = gpus;
	if (good) {
		gp_health_read_as_user(&own, facts);
		good = gp_health_judge(&own, facts, findings, &failure);
	}
	gp_user_free(&user);
	return good;
}

static void tell(spank_t spank, const struct gp_findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		struct gp_text line = {0};

		if (!gp_findings_is_first(findings, i))
			continue;
		gp_findings_describe(findings, i, &line);
		gp_job_say(spank, "%s", gp_text_string(&line));
		gp_text_free(&line);
	}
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

/*
 * Under --kill-on-bad-exit the first task to end kills the rest,
 * so all wait for the one that tells.
 */
static void stop(spank_t spank, bool speaks)
{
	if (speaks)
		gp_job_say(spank, "the step is stopped, as a check failed; "
				  "--gpupod-check=warn would let it run");
	if (!stopped)
		return;
	for (unsigned ms = 0; !speaks && !*stopped && ms < TELLING_LIMIT_MS; ms += PAUSE_MS)
		usleep(PAUSE_MS * 1000);
	*stopped = true;
}

bool gp_launch_check(spank_t spank, const struct gp_prepared_step *prepared,
		     struct gp_step_gpus gpus)
{
	const bool speaks = gp_job_local_rank(spank) == 0;
	const bool enforces = prepared->options.check == GP_CHECK_FAIL;
	struct gp_findings findings = {0};

	if (speaks && gpus.some_hidden && prepared->options.check != GP_CHECK_OFF)
		tell_of_hidden_peers(spank);
	/* Each task reaches the same verdict alone, which is cheaper than waiting for another's. */
	if (facts && (speaks || enforces) && judge(spank, prepared, gpus.held, &findings) && speaks)
		tell(spank, &findings);
	if (speaks && failure.message[0])
		gp_job_say(spank, "the node was not checked: %s", failure.message);

	const bool stops = enforces && gp_findings_count(&findings, GP_STATUS_FAIL) > 0;
	if (stops)
		stop(spank, speaks);
	gp_findings_free(&findings);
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
void gp_launch_finish(spank_t spank)
{
	uint32_t job = 0;
	uint32_t nodes = 0;

	if (!stopped || !*stopped)
		return;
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
