/* The job that an update is made to, which Slurm's public interface does not show. */
#ifndef GPUPOD_RECORD_H
#define GPUPOD_RECORD_H

#include "job_submit/request.h"

/* Returns a copy for gp_record_free(), or NULL on a release that the tests have not run. */
job_desc_msg_t *gp_record_copy(void *record);
void gp_record_free(job_desc_msg_t *copy);

/* Leaves with a new job what the copy would lose of it. Returns false if memory ran out. */
bool gp_record_mark(const struct gp_request *request, job_desc_msg_t *job);

/* Root and SlurmUser, and where Slurm can be asked, its operators and administrators. */
bool gp_is_operator(uint32_t uid);

#endif
