/*
 * Cores that are alike form a pool. Tasks take from the pools in turns, in rounds that widen from
 * their GPU's cores to the whole machine. Only the counts are allocated; actual cores are assigned
 * at the end, so that each task's are next to each other.
 */
#include "common/plan/cores.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/plan/allocation.h"

static uint16_t find_pool(struct allocation *allocation, unsigned core, unsigned threads)
{
	const unsigned domain = allocation->machine->cores[core].domain;

	for (unsigned i = allocation->pool_count; i-- > 0;) {
		if (allocation->pools[i].domain == domain &&
		    allocation->pools[i].threads == threads)
			return (uint16_t)i;
	}
	allocation->pools[allocation->pool_count] =
		(struct pool){.domain = domain, .threads = threads, .next = core};
	return (uint16_t)allocation->pool_count++;
}

static void fill_pools(struct allocation *allocation)
{
	allocation->domains = 0;
	allocation->core_count = allocation->cpu_count = allocation->pool_count = 0;
	for (unsigned i = 0; i < allocation->machine->core_count; i++) {
		const struct gp_core *const core = &allocation->machine->cores[i];
		unsigned threads = 0;

		for (unsigned j = 0; j < core->cpu_count; j++)
			threads += CPU_ISSET(core->cpus[j], &allocation->step->cpus) != 0;
		allocation->pool_of_core[i] = threads ? find_pool(allocation, i, threads) : NO_POOL;
		if (!threads)
			continue;
		allocation->pools[allocation->pool_of_core[i]].size++;
		allocation->domains |= gp_bit(core->domain);
		allocation->core_count++;
		allocation->cpu_count += threads;
	}
}

static void start_share(struct allocation *allocation, struct share *share, gp_mask gpus)
{
	gp_for_each_bit (i, gpus) {
		share->domains[SCOPE_LOCAL] |= allocation->machine->gpus[i].pci.domains;
		share->domains[SCOPE_SOCKET] |= allocation->machine->gpus[i].pci.sockets;
	}
	share->domains[SCOPE_ANY] = allocation->domains;
	while (!(share->domains[share->nearest] & allocation->domains))
		share->nearest++;
	for (unsigned i = 0; i < allocation->pool_count; i++)
		allocation->pools[i].locals +=
			(share->domains[SCOPE_LOCAL] & gp_bit(allocation->pools[i].domain)) != 0;
}

/*
 * The firmware often rates a socket's NUMA nodes alike;
 * neighbours by number are then the nearer.
 */
static unsigned distance(const struct allocation *allocation, const struct share *share,
			 const struct pool *pool)
{
	unsigned least = UINT_MAX;

	gp_for_each_bit (home, share->domains[SCOPE_LOCAL]) {
		const unsigned apart = (unsigned)abs((int)home - (int)pool->domain);

		least = MIN(least,
			    allocation->machine->domains[home].distances[pool->domain] * 64U +
				    apart);
	}
	return least;
}

/* Takes first where it deprives others least: from a pool that is local to nobody, if it can. */
static bool is_better(const struct allocation *allocation, const struct share *share,
		      const struct pool *a, const struct pool *b)
{
	const unsigned spare_in_a = a->free * b->locals;
	const unsigned spare_in_b = b->free * a->locals;

	if (spare_in_a != spare_in_b)
		return spare_in_a > spare_in_b;
	return distance(allocation, share, a) < distance(allocation, share, b);
}

static bool take_core(struct allocation *allocation, struct share *share, enum scope scope)
{
	struct pool *best = NULL;

	for (unsigned i = 0; i < allocation->pool_count; i++) {
		struct pool *const pool = &allocation->pools[i];

		if (pool->free > 0 && (share->domains[scope] & gp_bit(pool->domain)) &&
		    share->taken[i] < pool->size &&
		    (!best || is_better(allocation, share, pool, best)))
			best = pool;
	}
	if (best) {
		best->free--;
		share->taken[best - allocation->pools]++;
	} else if (!allocation->may_reassign ||
		   !(best = gp_reassign_core(allocation, share, scope))) {
		return false;
	}
	share->cores++;
	share->cpus += best->threads;
	return true;
}

static bool wants_more(const struct share *share)
{
	return share->cpus < share->wanted_cpus || share->cores < share->wanted_cores;
}

/*
 * Allocates within `scope`, always to the tasks with the fewest cores.
 * Returns whether all are satisfied.
 */
static bool allocate_round(struct allocation *allocation, enum scope scope)
{
	bool satisfied = false;
	bool going = true;

	for (unsigned level = 0; going; level++) {
		going = false;
		satisfied = true;
		for (unsigned i = 0; i < allocation->step->task_count; i++) {
			struct share *const share = &allocation->shares[i];

			if (!wants_more(share))
				continue;
			satisfied = false;
			going |= share->cores > level || take_core(allocation, share, scope);
		}
	}
	return satisfied;
}

static bool allocate_all_cores_once(struct allocation *allocation)
{
	for (unsigned i = 0; i < allocation->pool_count; i++)
		allocation->pools[i].free = allocation->pools[i].size;
	for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
		if (allocate_round(allocation, scope))
			return true;
	}
	return false;
}

/* Gives every task a core, and its --cpus-per-task. Returns false if cores had to be shared. */
static bool allocate_minimums(struct allocation *allocation)
{
	bool disjoint = true;

	for (unsigned i = 0; i < allocation->step->task_count; i++) {
		struct share *const share = &allocation->shares[i];

		share->wanted_cpus =
			MIN(MAX(allocation->step->cpus_per_task, 1), allocation->cpu_count);
		allocation->may_reassign |= gp_mask_count(share->domains[SCOPE_LOCAL]) > 1;
	}
	while (!allocate_all_cores_once(allocation))
		disjoint = allocation->may_reassign = false;
	allocation->may_reassign = false;
	return disjoint;
}

/* An even share of the cores in the task's nearest scope, among the tasks that draw on it. */
static unsigned even_share(const struct allocation *allocation, const struct share *share)
{
	const gp_mask domains = share->domains[share->nearest];
	unsigned cores = 0;
	unsigned tasks = 1;

	for (unsigned i = 0; i < allocation->pool_count; i++) {
		if (domains & gp_bit(allocation->pools[i].domain))
			cores += allocation->pools[i].size;
	}
	for (unsigned i = 0; i < allocation->step->task_count; i++) {
		const struct share *const other = &allocation->shares[i];

		tasks += other != share && (other->domains[other->nearest] & domains);
	}
	return cores / tasks;
}

/* Without this, a task with no core beside its GPU would starve on one while others had dozens. */
static void allocate_even_shares(struct allocation *allocation, enum scope scope)
{
	for (unsigned i = 0; i < allocation->step->task_count; i++) {
		struct share *const share = &allocation->shares[i];

		share->wanted_cores = share->nearest == scope ? even_share(allocation, share) : 0;
	}
	allocate_round(allocation, scope);
}

/* Allocates all that is left in `scope`, to the tasks that have nothing nearer than `takers`. */
static void allocate_rest(struct allocation *allocation, enum scope scope, enum scope takers)
{
	for (unsigned i = 0; i < allocation->step->task_count; i++)
		allocation->shares[i].wanted_cores =
			allocation->shares[i].nearest >= takers ? UINT_MAX : 0;
	allocate_round(allocation, scope);
}

static void allocate(struct allocation *allocation)
{
	if (!allocate_minimums(allocation))
		return;
	allocate_even_shares(allocation, SCOPE_SOCKET);
	allocate_even_shares(allocation, SCOPE_ANY);
	allocate_rest(allocation, SCOPE_LOCAL, SCOPE_LOCAL);
	if (allocation->step->bind == GP_BIND_SOCKET)
		allocate_rest(allocation, SCOPE_SOCKET, SCOPE_LOCAL);
	allocate_rest(allocation, SCOPE_ANY, SCOPE_ANY);
}

/* Goes round the pool again where its cores are shared. */
static const struct gp_core *next_core(struct allocation *allocation, unsigned pool)
{
	unsigned *const next = &allocation->pools[pool].next;

	while (*next == allocation->machine->core_count || allocation->pool_of_core[*next] != pool)
		*next = *next == allocation->machine->core_count ? 0 : *next + 1;
	return &allocation->machine->cores[(*next)++];
}

static void assign_cores(struct allocation *allocation, const struct share *share,
			 struct gp_task *task)
{
	for (unsigned pool = 0; pool < allocation->pool_count; pool++) {
		for (unsigned i = 0; i < share->taken[pool]; i++) {
			const struct gp_core *const core = next_core(allocation, pool);

			for (unsigned j = 0; j < core->cpu_count; j++)
				CPU_SET(core->cpus[j], &task->cpus);
		}
	}
	CPU_AND(&task->cpus, &task->cpus, &allocation->step->cpus);
	task->core_count = share->cores;
}

static void take_everything(const struct allocation *allocation, struct share *share)
{
	for (unsigned i = 0; i < allocation->pool_count; i++)
		share->taken[i] = (uint16_t)allocation->pools[i].size;
	share->cores = allocation->core_count;
}

bool gp_plan_cores(const struct gp_machine *machine, const struct gp_step *step,
		   struct gp_task tasks[], struct gpupod_error *error)
{
	const size_t count = step->task_count;
	const bool keep_everything = count == 1 || step->bind == GP_BIND_NONE;
	struct allocation allocation; /* large, so not zeroed */

	allocation.machine = machine;
	allocation.step = step;
	allocation.may_reassign = false;
	memset(allocation.searched, 0, sizeof(allocation.searched));
	fill_pools(&allocation);
	if (allocation.core_count == 0)
		return gp_fail(error, "the step holds none of the node's CPUs");

	allocation.shares = calloc(count, sizeof(*allocation.shares) +
						  allocation.pool_count * sizeof(uint16_t));
	if (!allocation.shares)
		return gp_fail_memory(error);
	for (size_t i = 0; i < count; i++) {
		allocation.shares[i].taken =
			(uint16_t *)&allocation.shares[count] + i * allocation.pool_count;
		start_share(&allocation, &allocation.shares[i], tasks[i].gpus);
		if (keep_everything)
			take_everything(&allocation, &allocation.shares[i]);
	}
	if (!keep_everything)
		allocate(&allocation);
	for (size_t i = 0; i < count; i++)
		assign_cores(&allocation, &allocation.shares[i], &tasks[i]);
	free(allocation.shares);
	return true;
}
