/* What happens in each task, as the user, on what slurmstepd found out as root. */
#ifndef GPUPOD_SPANK_TASK_H
#define GPUPOD_SPANK_TASK_H

#include "common/config/options.h"
#include "spank/job.h"
#include "spank/peers.h"

/* Filled once for each step and node. The tasks inherit it when they fork. */
struct gp_prepared_step {
	struct gp_options options;
	struct gpupod_config *config;
	struct gpupod_node *node;
	struct gpupod_step *step;
	struct gp_peers *peers;
	enum gp_step_kind kind;
	enum gp_cpu_bind cpu_bind;
	unsigned gpu_count;
	bool borrows_gpus; /* they are its job's, and Slurm gave it none */
	bool widens;       /* it may use all its job's cores */
	bool follows;
	struct gpupod_error why_unfollowed; /* though it was to be; else empty */
};

/*
 * Places the calling task and sets its variables. On failure it has changed nothing. Either way,
 * the step is left with the GPUs that are known to be its own.
 */
bool gp_task_start(spank_t spank, const struct gp_prepared_step *prepared,
		   struct gpupod_error *error);

#endif
