/* The masks that the follower has given out lately, by which it tells them from a user's. */
#ifndef GPUPOD_FOLLOW_PLACED_H
#define GPUPOD_FOLLOW_PLACED_H

#include "common/os/process.h"

#define GP_REMEMBERED_WORKERS 1024

struct gp_placed_worker {
	struct gp_process_id id;
	struct gp_process_id started; /* by its launcher: itself, or a wrapper above it */
	cpu_set_t earlier_mask;
	cpu_set_t mask;
	bool may_launch; /* workers of its own, which then do not stay with it */
};

/* Starts zeroed. */
struct gp_placed_workers {
	size_t added;
	struct gp_placed_worker items[GP_REMEMBERED_WORKERS];
};

/* Returns false if another part of that worker, such as a wrapper's helper, has that mask. */
bool gp_placed_add(struct gp_placed_workers *placed, const struct gp_placed_worker *worker);

/* The entry that has `age` later ones. It must be among those remembered. */
const struct gp_placed_worker *gp_placed_latest(const struct gp_placed_workers *placed, size_t age);

/* The latest entry for the process, or NULL. */
const struct gp_placed_worker *gp_placed_find(const struct gp_placed_workers *placed,
					      struct gp_process_id id);

#endif
