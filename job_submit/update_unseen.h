/* What an update shows by itself, without the job that it is made to. */
#ifndef GPUPOD_UPDATE_UNSEEN_H
#define GPUPOD_UPDATE_UNSEEN_H

#include "job_submit/request.h"

/* Names the first thing it changes by which a job could come to split a node, or returns NULL. */
const char *gp_update_touches(const job_desc_msg_t *change);

/*
 * Returns NULL if the change is safe for any job whatever that the rules of `pods` have let in.
 * Otherwise names what it touches, such as "partition".
 */
const char *gp_update_danger(const job_desc_msg_t *change, const struct gp_site *site,
			     gp_mask pods);

#endif
