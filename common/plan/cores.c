/*
 * Cores that are alike form a pool. Tasks take from the pools in turns, in rounds that widen from
 * their GPU's cores to the whole machine. Only the counts are dealt; actual cores are handed out
 * at the end, so that each task's are next to each other.
 */
#include "common/plan/cores.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/plan/allocation.h"

static uint16_t find_pool(struct dealer *dealer, unsigned core, unsigned threads)
{
	const unsigned domain = dealer->machine->cores[core].domain;

	for (unsigned i = dealer->pool_count; i-- > 0;) {
		if (dealer->pools[i].domain == domain && dealer->pools[i].threads == threads)
			return (uint16_t)i;
	}
	dealer->pools[dealer->pool_count] =
		(struct pool){.domain = domain, .threads = threads, .next = core};
	return (uint16_t)dealer->pool_count++;
}

static void fill_pools(struct dealer *dealer)
{
	dealer->domains = 0;
	dealer->core_count = dealer->cpu_count = dealer->pool_count = 0;
	for (unsigned i = 0; i < dealer->machine->core_count; i++) {
		const struct gp_core *const core = &dealer->machine->cores[i];
		unsigned threads = 0;

		for (unsigned j = 0; j < core->cpu_count; j++)
			threads += CPU_ISSET(core->cpus[j], &dealer->step->cpus) != 0;
		dealer->pool_of_core[i] = threads ? find_pool(dealer, i, threads) : NO_POOL;
		if (!threads)
			continue;
		dealer->pools[dealer->pool_of_core[i]].size++;
		dealer->domains |= gp_bit(core->domain);
		dealer->core_count++;
		dealer->cpu_count += threads;
	}
}

static void seat(struct dealer *dealer, struct hand *hand, gp_mask gpus)
{
	gp_for_each_bit (i, gpus) {
		hand->domains[SCOPE_LOCAL] |= dealer->machine->gpus[i].pci.domains;
		hand->domains[SCOPE_SOCKET] |= dealer->machine->gpus[i].pci.sockets;
	}
	hand->domains[SCOPE_ANY] = dealer->domains;
	while (!(hand->domains[hand->nearest] & dealer->domains))
		hand->nearest++;
	for (unsigned i = 0; i < dealer->pool_count; i++)
		dealer->pools[i].locals +=
			(hand->domains[SCOPE_LOCAL] & gp_bit(dealer->pools[i].domain)) != 0;
}

/*
 * The firmware often rates a socket's NUMA nodes alike;
 * neighbours by number are then the nearer.
 */
static unsigned distance(const struct dealer *dealer, const struct hand *hand,
			 const struct pool *pool)
{
	unsigned least = UINT_MAX;

	gp_for_each_bit (home, hand->domains[SCOPE_LOCAL]) {
		const unsigned apart = (unsigned)abs((int)home - (int)pool->domain);

		least = MIN(least,
			    dealer->machine->domains[home].distances[pool->domain] * 64U + apart);
	}
	return least;
}

/* Takes first where it deprives others least: from a pool that is local to nobody, if it can. */
static bool is_better(const struct dealer *dealer, const struct hand *hand, const struct pool *a,
		      const struct pool *b)
{
	const unsigned spare_in_a = a->free * b->locals;
	const unsigned spare_in_b = b->free * a->locals;

	if (spare_in_a != spare_in_b)
		return spare_in_a > spare_in_b;
	return distance(dealer, hand, a) < distance(dealer, hand, b);
}

static bool take_core(struct dealer *dealer, struct hand *hand, enum scope scope)
{
	struct pool *best = NULL;

	for (unsigned i = 0; i < dealer->pool_count; i++) {
		struct pool *const pool = &dealer->pools[i];

		if (pool->free > 0 && (hand->domains[scope] & gp_bit(pool->domain)) &&
		    hand->taken[i] < pool->size && (!best || is_better(dealer, hand, pool, best)))
			best = pool;
	}
	if (best) {
		best->free--;
		hand->taken[best - dealer->pools]++;
	} else if (!dealer->may_trade || !(best = gp_dealer_trade(dealer, hand, scope))) {
		return false;
	}
	hand->cores++;
	hand->cpus += best->threads;
	return true;
}

static bool wants_more(const struct hand *hand)
{
	return hand->cpus < hand->wanted_cpus || hand->cores < hand->wanted_cores;
}

/*
 * Deals within `scope`, always to the tasks with the fewest cores.
 * Returns whether all are content.
 */
static bool deal_round(struct dealer *dealer, enum scope scope)
{
	bool content = false;
	bool going = true;

	for (unsigned level = 0; going; level++) {
		going = false;
		content = true;
		for (unsigned i = 0; i < dealer->step->task_count; i++) {
			struct hand *const hand = &dealer->hands[i];

			if (!wants_more(hand))
				continue;
			content = false;
			going |= hand->cores > level || take_core(dealer, hand, scope);
		}
	}
	return content;
}

static bool deal_all_cores_once(struct dealer *dealer)
{
	for (unsigned i = 0; i < dealer->pool_count; i++)
		dealer->pools[i].free = dealer->pools[i].size;
	for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
		if (deal_round(dealer, scope))
			return true;
	}
	return false;
}

/* Gives every task a core, and its --cpus-per-task. Returns false if cores had to be shared. */
static bool deal_needs(struct dealer *dealer)
{
	bool disjoint = true;

	for (unsigned i = 0; i < dealer->step->task_count; i++) {
		struct hand *const hand = &dealer->hands[i];

		hand->wanted_cpus = MIN(MAX(dealer->step->cpus_per_task, 1), dealer->cpu_count);
		dealer->may_trade |= gp_mask_count(hand->domains[SCOPE_LOCAL]) > 1;
	}
	while (!deal_all_cores_once(dealer))
		disjoint = dealer->may_trade = false;
	dealer->may_trade = false;
	return disjoint;
}

/* An even share of the cores in the task's nearest scope, among the tasks that draw on it. */
static unsigned even_share(const struct dealer *dealer, const struct hand *hand)
{
	const gp_mask domains = hand->domains[hand->nearest];
	unsigned cores = 0;
	unsigned tasks = 1;

	for (unsigned i = 0; i < dealer->pool_count; i++) {
		if (domains & gp_bit(dealer->pools[i].domain))
			cores += dealer->pools[i].size;
	}
	for (unsigned i = 0; i < dealer->step->task_count; i++) {
		const struct hand *const other = &dealer->hands[i];

		tasks += other != hand && (other->domains[other->nearest] & domains);
	}
	return cores / tasks;
}

/* Without this, a task with no core beside its GPU would starve on one while others had dozens. */
static void deal_even_shares(struct dealer *dealer, enum scope scope)
{
	for (unsigned i = 0; i < dealer->step->task_count; i++) {
		struct hand *const hand = &dealer->hands[i];

		hand->wanted_cores = hand->nearest == scope ? even_share(dealer, hand) : 0;
	}
	deal_round(dealer, scope);
}

/* Deals out all that is left in `scope`, to the tasks that have nothing nearer than `takers`. */
static void deal_rest(struct dealer *dealer, enum scope scope, enum scope takers)
{
	for (unsigned i = 0; i < dealer->step->task_count; i++)
		dealer->hands[i].wanted_cores = dealer->hands[i].nearest >= takers ? UINT_MAX : 0;
	deal_round(dealer, scope);
}

static void deal(struct dealer *dealer)
{
	if (!deal_needs(dealer))
		return;
	deal_even_shares(dealer, SCOPE_SOCKET);
	deal_even_shares(dealer, SCOPE_ANY);
	deal_rest(dealer, SCOPE_LOCAL, SCOPE_LOCAL);
	if (dealer->step->bind == GP_BIND_SOCKET)
		deal_rest(dealer, SCOPE_SOCKET, SCOPE_LOCAL);
	deal_rest(dealer, SCOPE_ANY, SCOPE_ANY);
}

/* Goes round the pool again where its cores are shared. */
static const struct gp_core *next_core(struct dealer *dealer, unsigned pool)
{
	unsigned *const next = &dealer->pools[pool].next;

	while (*next == dealer->machine->core_count || dealer->pool_of_core[*next] != pool)
		*next = *next == dealer->machine->core_count ? 0 : *next + 1;
	return &dealer->machine->cores[(*next)++];
}

static void hand_out(struct dealer *dealer, const struct hand *hand, struct gp_task *task)
{
	for (unsigned pool = 0; pool < dealer->pool_count; pool++) {
		for (unsigned i = 0; i < hand->taken[pool]; i++) {
			const struct gp_core *const core = next_core(dealer, pool);

			for (unsigned j = 0; j < core->cpu_count; j++)
				CPU_SET(core->cpus[j], &task->cpus);
		}
	}
	CPU_AND(&task->cpus, &task->cpus, &dealer->step->cpus);
	task->core_count = hand->cores;
}

static void take_everything(const struct dealer *dealer, struct hand *hand)
{
	for (unsigned i = 0; i < dealer->pool_count; i++)
		hand->taken[i] = (uint16_t)dealer->pools[i].size;
	hand->cores = dealer->core_count;
}

bool gp_plan_cores(const struct gp_machine *machine, const struct gp_step *step,
		   struct gp_task tasks[], struct gp_error *error)
{
	const size_t count = step->task_count;
	const bool keep_everything = count == 1 || step->bind == GP_BIND_NONE;
	struct dealer dealer; /* large, so not zeroed */

	dealer.machine = machine;
	dealer.step = step;
	dealer.may_trade = false;
	memset(dealer.searched, 0, sizeof(dealer.searched));
	fill_pools(&dealer);
	if (dealer.core_count == 0)
		return gp_fail(error, "the step holds none of the node's CPUs");

	dealer.hands = calloc(count, sizeof(*dealer.hands) + dealer.pool_count * sizeof(uint16_t));
	if (!dealer.hands)
		return gp_fail_memory(error);
	for (size_t i = 0; i < count; i++) {
		dealer.hands[i].taken = (uint16_t *)&dealer.hands[count] + i * dealer.pool_count;
		seat(&dealer, &dealer.hands[i], tasks[i].gpus);
		if (keep_everything)
			take_everything(&dealer, &dealer.hands[i]);
	}
	if (!keep_everything)
		deal(&dealer);
	for (size_t i = 0; i < count; i++)
		hand_out(&dealer, &dealer.hands[i], &tasks[i]);
	free(dealer.hands);
	return true;
}
