/*
 * An augmenting path, as in bipartite matching.
 * A core costs its scope: 0 if local, 1 on the socket.
 */
#include <string.h>

#include "common/plan/allocation.h"

/* NOLINTBEGIN(misc-no-recursion): a path enters each pool at most twice. */

static unsigned cost(const struct hand *hand, const struct pool *pool)
{
	enum scope scope = SCOPE_LOCAL;

	while (!(hand->domains[scope] & gp_bit(pool->domain)))
		scope++;
	return scope;
}

static struct pool *acquire(struct dealer *dealer, struct hand *hand, unsigned budget,
			    const struct pool *given_up);

/* Gets hold of one of the pool's cores: a free one, or one whose task can move. */
static bool vacate(struct dealer *dealer, unsigned index, unsigned budget)
{
	struct pool *const pool = &dealer->pools[index];

	if (pool->free > 0) {
		pool->free--;
		return true;
	}
	if (dealer->searched[index] > budget)
		return false;
	dealer->searched[index] = (uint8_t)(budget + 1);
	for (unsigned i = 0; i < dealer->step->task_count; i++) {
		struct hand *const holder = &dealer->hands[i];

		if (holder->taken[index] == 0)
			continue;
		holder->taken[index]--;
		if (acquire(dealer, holder, budget + cost(holder, pool), pool))
			return true;
		holder->taken[index]++;
	}
	return false;
}

static struct pool *acquire(struct dealer *dealer, struct hand *hand, unsigned budget,
			    const struct pool *given_up)
{
	for (unsigned i = 0; i < dealer->pool_count; i++) {
		struct pool *const pool = &dealer->pools[i];
		const unsigned price = cost(hand, pool);

		if (pool == given_up || (given_up && pool->threads != given_up->threads) ||
		    price > budget || price == SCOPE_ANY || !vacate(dealer, i, budget > price))
			continue;
		hand->taken[i]++;
		return pool;
	}
	return NULL;
}

/* NOLINTEND(misc-no-recursion) */

struct pool *gp_dealer_trade(struct dealer *dealer, struct hand *hand, enum scope scope)
{
	struct pool *const pool = scope < SCOPE_ANY ? acquire(dealer, hand, scope, NULL) : NULL;

	if (pool)
		memset(dealer->searched, 0, sizeof(dealer->searched));
	return pool;
}
