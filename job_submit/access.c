#include "job_submit/access.h"

#include <unistd.h>

static enum gp_access by_user(const job_desc_msg_t *job, const struct gp_site *site,
			      const struct gp_partition *partition)
{
	const struct gp_people *const allowed = &site->partitions[partition->index].allowed;

	if (job->user_id == 0)
		return partition->bars_root ? GP_ACCESS_DENIED : GP_ACCESS_GRANTED;
	/* slurmctld runs as SlurmUser. */
	if ((partition->root_only || *partition->allow_groups) && job->user_id == geteuid())
		return GP_ACCESS_GRANTED;
	if (partition->root_only)
		return GP_ACCESS_DENIED;
	if (!*partition->allow_groups || gp_people_include(allowed, job->user_id, job->group_id))
		return GP_ACCESS_GRANTED;
	return allowed->incomplete ? GP_ACCESS_UNKNOWN : GP_ACCESS_DENIED;
}

enum gp_access gp_access(const job_desc_msg_t *job, const struct gp_site *site,
			 const struct gp_partition *partition)
{
	const enum gp_access access = by_user(job, site, partition);

	if (partition->needs_reservation && gp_list_is_empty(job->reservation))
		return GP_ACCESS_DENIED;
	return access == GP_ACCESS_GRANTED && partition->has_unseen_limits ? GP_ACCESS_UNKNOWN
									   : access;
}
