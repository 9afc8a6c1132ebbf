/* What happens in each task, as the user, on what slurmstepd found out as root. */
#ifndef GPUPOD_SPANK_TASK_H
#define GPUPOD_SPANK_TASK_H

#include "common/node/visible.h"
#include "spank/job.h"
#include "spank/peers.h"

/* Filled once for each step and node. The tasks inherit it when they fork. */
struct gp_prepared_step {
	struct gp_text arguments; /* from plugstack.conf */
	struct gp_config config;
	struct gp_options options;
	struct gp_node *node;
	struct gp_driver driver;
	struct gp_peers *peers;
	bool runs_launcher;
	bool user_chose_cpus;
};

/* What a task has found out about the step's GPUs on its node. */
struct gp_step_gpus {
	gp_mask held;     /* empty if it cannot tell */
	bool some_hidden; /* Slurm keeps it from opening the other tasks' */
};

/* Places the calling task and sets its variables. On failure it has changed nothing. */
bool gp_task_start(spank_t spank, const struct gp_prepared_step *prepared,
		   struct gp_step_gpus *gpus, struct gpupod_error *error);

#endif
