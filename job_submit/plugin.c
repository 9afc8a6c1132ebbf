#include "job_submit/plugin.h"

#include <errno.h>

#include "job_submit/admit.h"
#include "job_submit/write_back.h"

const char plugin_name[] = "gpupod: whole nodes for multi-node GPU jobs";
const char plugin_type[] = "job_submit/gpupod";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

/* Slurm calls no hook during init() or fini(). */
static struct gp_watch *watch;

/* Never fails: without its plugin slurmctld would not start at all. */
int init(void)
{
	watch = gp_watch_start();
	return SLURM_SUCCESS;
}

int fini(void)
{
	if (watch)
		gp_watch_stop(watch);
	watch = NULL;
	return SLURM_SUCCESS;
}

static int leave(int result, struct gp_text *text, char **message)
{
	gp_watch_leave(watch);
	gp_write_back_message(text, message);
	gp_text_free(text);
	/* In an update of the partition, slurmctld goes on to take a stale errno for a failure. */
	errno = 0;
	return result;
}

int job_submit(job_desc_msg_t *job, uint32_t uid, char **message)
{
	struct gp_text text = {0};

	if (!watch)
		return SLURM_SUCCESS;
	return leave(gp_admit_job(gp_watch_enter(watch), job, uid, &text), &text, message);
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

	if (!watch)
		return SLURM_SUCCESS;
	return leave(gp_admit_update(gp_watch_enter(watch), change, record, uid, &text), &text,
		     message);
}
