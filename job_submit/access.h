/* Whether a job's user may submit to a partition at all. */
#ifndef GPUPOD_ACCESS_H
#define GPUPOD_ACCESS_H

#include "job_submit/reach.h"

enum gp_access {
	GP_ACCESS_DENIED,
	GP_ACCESS_UNKNOWN, /* it depends on what the snapshot lacks */
	GP_ACCESS_GRANTED,
};

enum gp_access gp_access(const job_desc_msg_t *job, const struct gp_site *site,
			 const struct gp_partition *partition);

#endif
