#include "job_submit/plugin.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "job_submit/log.h"
#include "job_submit/message.h"
#include "job_submit/update.h"
#include "job_submit/watch.h"
#include "job_submit/write_back.h"

const char plugin_name[] = "gpupod: whole nodes for multi-node GPU jobs";
const char plugin_type[] = "job_submit/gpupod";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

/* A decision takes about a microsecond, so threads simply take turns. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gp_watch watch;

static void enter(void)
{
	pthread_mutex_lock(&lock);
	gp_watch_refresh(&watch);
}

static void leave(struct gp_text *text, char **message)
{
	pthread_mutex_unlock(&lock);
	gp_write_back_message(text, message);
	gp_text_free(text);
	/* In an update of the partition, slurmctld goes on to take a stale errno for a failure. */
	errno = 0;
}

/* Never fails: without its plugin slurmctld would not start at all. */
int init(void)
{
	enter();
	pthread_mutex_unlock(&lock);
	return SLURM_SUCCESS;
}

int fini(void)
{
	pthread_mutex_lock(&lock);
	gp_watch_stop(&watch);
	pthread_mutex_unlock(&lock);
	return SLURM_SUCCESS;
}

/* None of these is a code on which sbatch waits and tries again. */
static int error_code(enum gp_refusal refusal)
{
	switch (refusal) {
	case GP_ACCEPTED:
		return SLURM_SUCCESS;
	case GP_REFUSED_BAD_CONSTRAINT:
	case GP_REFUSED_COUNTED_FEATURES:
	case GP_REFUSED_OTHER_PARTITION:
	case GP_REFUSED_UNCONSTRAINED:
		return ESLURM_INVALID_FEATURE;
	default:
		return ESLURM_INVALID_GRES;
	}
}

static int submit_without_policy(const job_desc_msg_t *job, struct gp_text *text)
{
	if (!gp_job_asks_for_gpus(job))
		return SLURM_SUCCESS;
	slurm_error("gpupod: refused a job with GPUs, for want of a usable configuration: %s",
		    watch.error.message);
	gp_message_line(text, "Jobs with GPUs are refused until an administrator mends the "
			      "configuration: ");
	gp_text_put(text, watch.error.message);
	return ESLURM_ACCESS_DENIED;
}

static int submit(job_desc_msg_t *job, uint32_t uid, const struct gp_policy *policy,
		  struct gp_text *text)
{
	struct gp_request request;

	gp_request_read(job, policy, &request);

	const struct gp_verdict verdict = gp_policy_exempts(policy, uid)
						  ? (struct gp_verdict){0}
						  : gp_decide(&request, policy);
	gp_log_submission(job, uid, &request, &verdict, &policy->config);
	if (policy->config.submit.mode == GP_MODE_AUDIT)
		return SLURM_SUCCESS;

	gp_message(&request, &verdict, &policy->config, text);
	if (verdict.refusal != GP_ACCEPTED)
		return error_code(verdict.refusal);
	if (!text->failed && gp_write_back(&request, &verdict, policy, job) &&
	    gp_write_back_notes(text, job))
		return SLURM_SUCCESS;
	slurm_error("gpupod: refused a job, as memory ran out");
	gp_text_free(text);
	return ENOMEM;
}

int job_submit(job_desc_msg_t *job, uint32_t uid, char **message)
{
	struct gp_text text = {0};

	enter();
	const int result = watch.policy ? submit(job, uid, watch.policy, &text)
					: submit_without_policy(job, &text);
	leave(&text, message);
	return result;
}

static int modify(const job_desc_msg_t *change, uint32_t uid, const struct gp_policy *policy,
		  struct gp_text *text)
{
	const struct gp_submit_config settings =
		policy ? policy->config.submit : (struct gp_submit_config){0};

	/* slurmctld runs as SlurmUser. */
	if (uid == 0 || uid == geteuid() || settings.updates == GP_UPDATES_ALLOW ||
	    (policy && gp_policy_exempts(policy, uid)))
		return SLURM_SUCCESS;

	const char *const danger = gp_update_danger(change, policy);
	if (!danger)
		return SLURM_SUCCESS;
	gp_log_update(change, uid, danger, settings.mode);
	if (settings.mode == GP_MODE_AUDIT)
		return SLURM_SUCCESS;
	gp_update_message(danger, policy, text);
	return ESLURM_ACCESS_DENIED;
}

#if GP_SLURM_SINCE(23, 2)
int job_modify(job_desc_msg_t *change, void *record, uint32_t uid, char **message)
{
#else
int job_modify(job_desc_msg_t *change, void *record, uint32_t uid)
{
	char **const message = NULL;
#endif
	struct gp_text text = {0};

	(void)record;
	enter();
	const int result = modify(change, uid, watch.policy, &text);
	leave(&text, message);
	return result;
}
