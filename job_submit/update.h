/* R10. On an update the plugin sees the change, but not the job that it is made to. */
#ifndef GPUPOD_UPDATE_H
#define GPUPOD_UPDATE_H

#include "job_submit/request.h"

/*
 * Returns NULL if the change is safe for any job whatever. Otherwise names what it touches, such
 * as "partition". With no `policy`, only a change that touches nothing of the kind is safe.
 */
const char *gp_update_danger(const job_desc_msg_t *change, const struct gp_policy *policy);

/* Appends the refusal of a change to `danger`. */
void gp_update_message(const char *danger, const struct gp_policy *policy, struct gp_text *text);

#endif
