/* Placement: a pure function from a machine and a step to each task's GPUs, CPUs and memory. */
#ifndef GPUPOD_PLAN_H
#define GPUPOD_PLAN_H

#include "common/plan/step.h"

/* Fills `tasks`, which has room for step->task_count. docs/placement.md gives the rules. */
bool gp_plan(const struct gp_machine *machine, const struct gp_step *step, struct gp_task tasks[],
	     struct gpupod_error *error);

/* Fails if the machine has no GPU, or lacks one of these. */
bool gp_plan_has_gpus(const struct gp_machine *machine, gp_mask gpus, struct gpupod_error *error);

/* Which of `gpus` GPUs a program gives to `rank`, when it has at least as many ranks. */
unsigned gp_map_rank(enum gp_map map, unsigned rank, unsigned ranks, unsigned gpus);

#endif
