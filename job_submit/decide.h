/* From a request to its verdict. Both are pure functions of the request and its site. */
#ifndef GPUPOD_DECIDE_H
#define GPUPOD_DECIDE_H

#include "job_submit/verdict.h"

/* Applies the rules of `pods`. The nodes of any other pod are like all others. */
struct gp_verdict gp_decide(const struct gp_request *request, gp_mask pods);

/*
 * For a job that has waited for a refresh, and whose partition or reservation is still unknown.
 * Slurm will refuse it, unless that has only just been made, so it is merely kept off the nodes
 * that it could then split. With no snapshot at all, only a job that needs one node can be let in.
 */
struct gp_verdict gp_decide_unplaced(const struct gp_request *request, gp_mask pods);

/* The one of `pods` to which the job is bound, or NULL. */
const struct gp_pod *gp_bound_pod(const struct gp_request *request, gp_mask pods);

#endif
