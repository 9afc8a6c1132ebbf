/* The rules for a job that asks for GPUs and is bound to no pod. */
#ifndef GPUPOD_UNBOUND_H
#define GPUPOD_UNBOUND_H

#include "job_submit/verdict.h"

/*
 * There are several ways to keep such a job from splitting a node of `pods`. This takes the first
 * under which Slurm would run it now, or else the one with the best outlook.
 */
struct gp_verdict gp_judge_unbound(const struct gp_request *request, gp_mask pods);

#endif
