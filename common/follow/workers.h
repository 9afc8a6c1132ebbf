/* Placing a step's workers, unless somebody has bound them. */
#ifndef GPUPOD_FOLLOW_WORKERS_H
#define GPUPOD_FOLLOW_WORKERS_H

#include "common/follow/placed.h"
#include "common/follow/tasks.h"
#include "common/node/node.h"

/* Starts zeroed, but for `node` and the tasks' root. */
struct gp_workers {
	const struct gp_node *node;
	struct gp_followed_tasks tasks;
	bool may_have_missed; /* until gp_workers_search() */
	struct gp_placed_workers placed;
	size_t settled; /* of those */
};

/* Places the process if it is a worker of the step that nobody has bound. Call it as the user. */
void gp_workers_examine(struct gp_workers *workers, pid_t pid);

/*
 * A thread or child that was being made as its worker was placed has the earlier mask, and did not
 * show yet. Call this a moment later, to move those too.
 */
void gp_workers_settle(struct gp_workers *workers);

/* Examines all that descend from the tasks. */
void gp_workers_search(struct gp_workers *workers);

#endif
