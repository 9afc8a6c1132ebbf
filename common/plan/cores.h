/* The half of gp_plan() that allocates cores. */
#ifndef GPUPOD_PLAN_CORES_H
#define GPUPOD_PLAN_CORES_H

#include "common/plan/step.h"

/* Gives CPUs to tasks that have their GPUs and no CPU yet. */
bool gp_plan_cores(const struct gp_machine *machine, const struct gp_step *step,
		   struct gp_task tasks[], struct gpupod_error *error);

#endif
