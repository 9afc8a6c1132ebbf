/*
 * An augmenting path, as in bipartite matching.
 * A core costs its scope: 0 if local, 1 on the socket.
 */
#include <string.h>

#include "common/plan/allocation.h"

/* NOLINTBEGIN(misc-no-recursion): a path enters each pool at most twice. */

static unsigned cost(const struct share *share, const struct pool *pool)
{
	enum scope scope = SCOPE_LOCAL;

	while (!(share->domains[scope] & gp_bit(pool->domain)))
		scope++;
	return scope;
}

static struct pool *acquire(struct allocation *allocation, struct share *share, unsigned budget,
			    const struct pool *given_up);

/* Gets hold of one of the pool's cores: a free one, or one whose task can move. */
static bool vacate(struct allocation *allocation, unsigned index, unsigned budget)
{
	struct pool *const pool = &allocation->pools[index];

	if (pool->free > 0) {
		pool->free--;
		return true;
	}
	if (allocation->searched[index] > budget)
		return false;
	allocation->searched[index] = (uint8_t)(budget + 1);
	for (unsigned i = 0; i < allocation->step->task_count; i++) {
		struct share *const owner = &allocation->shares[i];

		if (owner->taken[index] == 0)
			continue;
		owner->taken[index]--;
		if (acquire(allocation, owner, budget + cost(owner, pool), pool))
			return true;
		owner->taken[index]++;
	}
	return false;
}

static struct pool *acquire(struct allocation *allocation, struct share *share, unsigned budget,
			    const struct pool *given_up)
{
	for (unsigned i = 0; i < allocation->pool_count; i++) {
		struct pool *const pool = &allocation->pools[i];
		const unsigned price = cost(share, pool);

		if (pool == given_up || (given_up && pool->threads != given_up->threads) ||
		    price > budget || price == SCOPE_ANY || !vacate(allocation, i, budget > price))
			continue;
		share->taken[i]++;
		return pool;
	}
	return NULL;
}

/* NOLINTEND(misc-no-recursion) */

struct pool *gp_reassign_core(struct allocation *allocation, struct share *share, enum scope scope)
{
	struct pool *const pool =
		scope < SCOPE_ANY ? acquire(allocation, share, scope, NULL) : NULL;

	if (pool)
		memset(allocation->searched, 0, sizeof(allocation->searched));
	return pool;
}
