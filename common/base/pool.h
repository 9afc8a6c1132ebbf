/* Many allocations that end together. */
#ifndef GPUPOD_POOL_H
#define GPUPOD_POOL_H

#include <stdbool.h>
#include <stddef.h>

/* Starts as {0}. After a failed allocation `failed` stays set. */
struct gp_pool {
	struct gp_pool_block *blocks;
	bool failed;
};

/* Zeroed memory for `count` items, or NULL. */
void *gp_pool_array(struct gp_pool *pool, size_t count, size_t size);

/* A copy of `string`. NULL, and a failure, give an empty one. */
const char *gp_pool_string(struct gp_pool *pool, const char *string);

void gp_pool_free(struct gp_pool *pool);

#endif
