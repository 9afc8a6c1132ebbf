/* The state of gp_plan_cores(), private to it and to gp_reassign_core(). */
#ifndef GPUPOD_PLAN_ALLOCATION_H
#define GPUPOD_PLAN_ALLOCATION_H

#include "common/plan/step.h"

#define MAX_POOLS (GP_MAX_DOMAINS * GP_MAX_THREADS)
#define NO_POOL UINT16_MAX

/* The step's cores in one domain that hold the same number of its CPUs. */
struct pool {
	unsigned domain;
	unsigned threads;
	unsigned size;
	unsigned free;
	unsigned locals; /* how many tasks it is local to */
	unsigned next;   /* where in the machine's cores to look for the next one to assign */
};

enum scope {
	SCOPE_LOCAL,
	SCOPE_SOCKET,
	SCOPE_ANY,
	SCOPE_COUNT,
};

/* One task's cores so far, and what it still wants. */
struct share {
	gp_mask domains[SCOPE_COUNT];
	enum scope nearest; /* in which the step has a core */
	unsigned cores;
	unsigned cpus;
	unsigned wanted_cpus; /* it takes cores until it has both of these */
	unsigned wanted_cores;
	uint16_t *taken; /* from each pool */
};

struct allocation {
	const struct gp_machine *machine;
	const struct gp_step *step;
	struct share *shares;
	gp_mask domains; /* in which the step has a core */
	unsigned core_count;
	unsigned cpu_count;
	unsigned pool_count;
	bool may_reassign;
	uint8_t searched[MAX_POOLS]; /* in vain, by gp_reassign_core(): 1 + the budget it had */
	struct pool pools[MAX_POOLS];
	uint16_t pool_of_core[GP_MAX_CPUS];
};

/*
 * Finds `share` a core within `scope` when none is free there, by moving other tasks to cores that
 * leave the step as a whole no farther from its GPUs. That helps only where a task is local to
 * several domains. It counts the core in share->taken alone, and returns its pool, or NULL.
 */
struct pool *gp_reassign_core(struct allocation *allocation, struct share *share, enum scope scope);

#endif
