/* What the planner takes, and what it gives. */
#ifndef GPUPOD_PLAN_STEP_H
#define GPUPOD_PLAN_STEP_H

#include "common/config/options.h"
#include "common/topology/machine.h"

/* What a step holds on one node. */
struct gp_step {
	unsigned task_count;
	gp_mask gpus;
	cpu_set_t cpus;
	unsigned cpus_per_task;   /* 0 if not given */
	const gp_mask *task_gpus; /* Slurm's own binding, one for each task; or NULL */
	enum gp_bind bind;
	enum gp_map map;
};

struct gp_task {
	gp_mask gpus;
	cpu_set_t cpus;
	gp_mask memory; /* the domains whose NUMA nodes it prefers */
	unsigned core_count;
};

#endif
