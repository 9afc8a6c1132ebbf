/*
 * The health checks at launch: read as root, told in the tasks,
 * and enforced once those have gone.
 */
#ifndef GPUPOD_SPANK_HEALTH_H
#define GPUPOD_SPANK_HEALTH_H

#include "spank/task.h"

/*
 * Prepares the step, and reads the node if the step is to be checked. Any failure is kept for
 * gp_launch_check() to tell.
 */
void gp_launch_prepare(const struct gp_prepared_step *prepared);

/*
 * Called in each task, of which the first tells of any faults.
 * False: the program must not start.
 */
bool gp_launch_check(spank_t spank, const struct gp_prepared_step *prepared);

/*
 * If a task here was stopped, this ends the step on its other nodes and runs the monitor. Call it
 * once the tasks have gone.
 */
void gp_launch_finish(spank_t spank, const struct gp_prepared_step *prepared);

#endif
