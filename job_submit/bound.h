/* The rules for a job that is to run in one pod. */
#ifndef GPUPOD_BOUND_H
#define GPUPOD_BOUND_H

#include "job_submit/verdict.h"

enum gp_binding {
	GP_BOUND_BY_FEATURE,
	GP_BOUND_BY_PARTITION,
	GP_BOUND_BY_ROUTING, /* gpupod would add the feature */
};

/*
 * `pods` are all those whose rules apply. A job that is to be routed but does not take several
 * whole nodes gets a verdict that never runs.
 */
struct gp_verdict gp_judge_bound(const struct gp_request *request, gp_mask pods,
				 const struct gp_pod *pod, enum gp_binding binding);

#endif
