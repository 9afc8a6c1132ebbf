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
	bool runs_launcher;
	bool user_chose_cpus;
};

/*
 * Places the calling task and sets its variables. On failure it has changed nothing. Either way,
 * the step is left with the GPUs that are known to be its own.
 */
bool gp_task_start(spank_t spank, const struct gp_prepared_step *prepared,
		   struct gpupod_error *error);

#endif
