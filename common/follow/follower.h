/*
 * The process that follows a step's workers. It runs as the job's user and outside the step's
 * cgroup, so that Slurm never waits for it, however the step ends.
 */
#ifndef GPUPOD_FOLLOWER_H
#define GPUPOD_FOLLOWER_H

#include "common/follow/tasks.h"
#include "common/node/node.h"

#define GP_FOLLOWER_NAME "gpupod-follow" /* as ps shows it */

struct gp_follower;

/* Call it before the tasks fork. Returns NULL if the kernel offers no way. */
struct gp_follower *gp_follower_start(const struct gp_node *node, uid_t user, gid_t group,
				      struct gpupod_error *error);

/* For a task to call. The follower's lines go to its standard error. */
bool gp_follower_report(const struct gp_follower *follower, const struct gp_task_report *report,
			struct gpupod_error *error);

/* For the starter to call, while none of its other threads reaps children. It accepts NULL. */
void gp_follower_stop(struct gp_follower *follower);

/* The follower also ends once no process holds the handle. */
void gp_follower_free(struct gp_follower *follower);

#endif
