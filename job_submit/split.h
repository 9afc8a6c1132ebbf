/*
 * Whether a job could split a pod node: span nodes, and hold some but not all of that one's GPUs.
 * Every submission and every update ends at this one test. It trusts only what Slurm enforces, and
 * no estimate of what fits where.
 */
#ifndef GPUPOD_SPLIT_H
#define GPUPOD_SPLIT_H

#include "job_submit/request.h"

/* Whether Slurm could give the job a second node. */
bool gp_may_span(const struct gp_request *request);

/* Those of `pods` of which the job could get a GPU. */
gp_mask gp_pods_in_reach(const struct gp_request *request, gp_mask pods);

/* The nodes of `pods` that it could split. */
struct gp_exclusion gp_nodes_at_risk(const struct gp_request *request, gp_mask pods);

static inline bool gp_excludes_any(struct gp_exclusion exclusion)
{
	return exclusion.regular || exclusion.odd;
}

#endif
