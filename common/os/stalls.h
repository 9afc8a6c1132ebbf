/* The reads that timed out in the last minute, so that each step does not wait for them again. */
#ifndef GPUPOD_STALLS_H
#define GPUPOD_STALLS_H

#include <stdint.h>
#include <sys/types.h>

#include "common/os/sysroot.h"

#define GP_MAX_STALLS 80

struct gp_stall {
	uint64_t id; /* of the read; 0 in an unused entry */
	uint64_t uptime_s;
	uint64_t user; /* who met it. Root's count for all, and another's only for that user */
};

struct gp_stalls {
	struct gp_stall items[GP_MAX_STALLS];
};

/* Loads those that are still fresh, and count for the calling user. */
void gp_stalls_load(const struct gp_root *root, struct gp_stalls *stalls);

bool gp_stalls_hold(const struct gp_stalls *stalls, uint64_t id);

/* Adds one, in place of the oldest if need be. A user's never replaces a fresh one of root's. */
void gp_stalls_add(struct gp_stalls *stalls, struct gp_stall stall);

/* Each changes the node's record. As with the rest of the cache, only root can. */
void gp_stalls_remember(const struct gp_root *root, struct gp_stall stall);
void gp_stalls_forget(const struct gp_root *root, uint64_t id);

#endif
