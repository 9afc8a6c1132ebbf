/* One line in slurmctld's log per decision, in the form that docs/submission.md gives. */
#ifndef GPUPOD_LOG_H
#define GPUPOD_LOG_H

#include "job_submit/verdict.h"

/*
 * Audit mode logs every job. Enforce mode logs those that it changes, refuses or has a note for.
 * Returns whether it wrote a line.
 */
bool gp_log_submission(uint32_t uid, const struct gp_request *request,
		       const struct gp_verdict *verdict, enum gp_submit_mode mode);

/* For an update that R10 refuses, or would. */
void gp_log_update(const job_desc_msg_t *change, uint32_t uid, const char *danger,
		   enum gp_submit_mode mode);

#endif
