/* What becomes of a new job or an update, given what the plugin knows at that moment. */
#ifndef GPUPOD_ADMIT_H
#define GPUPOD_ADMIT_H

#include "cluster/slurm_abi.h"
#include "job_submit/watch.h"

/* Each returns what its hook does, and appends the words for the user to `text`. */
int gp_admit_job(struct gp_view *view, job_desc_msg_t *job, uint32_t uid, struct gp_text *text);
int gp_admit_update(struct gp_view *view, job_desc_msg_t *change, void *record, uint32_t uid,
		    struct gp_text *text);

#endif
