/* Binds the calling thread. */
#ifndef GPUPOD_BIND_H
#define GPUPOD_BIND_H

#include "common/plan/plan.h"

bool gp_bind_cpus(const struct gp_task *task, struct gpupod_error *error);

/* A preference, not a binding, so that a full NUMA node spills instead of killing the task. */
bool gp_prefer_memory(const struct gp_machine *machine, const struct gp_task *task,
		      struct gpupod_error *error);

#endif
