#include "common/plan/plan.h"

#include <sys/param.h>

#include "common/plan/cores.h"

/* The largest NVLink island among `gpus`; the first, among equals. */
static gp_mask largest_island(const struct gp_machine *machine, gp_mask gpus)
{
	gp_mask largest = 0;

	gp_for_each_bit (i, gpus) {
		const gp_mask island = (machine->gpus[i].island | gp_bit(i)) & gpus;

		if (gp_mask_count(island) > gp_mask_count(largest))
			largest = island;
	}
	return largest;
}

static unsigned room_in(const struct gp_step *step, const struct gp_task tasks[], unsigned task)
{
	const unsigned gpus = gp_mask_count(step->gpus);

	return gpus / step->task_count + (task < gpus % step->task_count) -
	       gp_mask_count(tasks[task].gpus);
}

/* The first task with room for all of `wanted`, or else the one with the most room. */
static unsigned task_for(const struct gp_step *step, const struct gp_task tasks[], unsigned wanted)
{
	unsigned best = 0;

	for (unsigned i = 1; i < step->task_count; i++) {
		if (MIN(room_in(step, tasks, i), wanted) > MIN(room_in(step, tasks, best), wanted))
			best = i;
	}
	return best;
}

/* Packs islands into equal groups, largest first, and orders the groups in PCI order. */
static void assign_groups(const struct gp_machine *machine, const struct gp_step *step,
			  struct gp_task tasks[])
{
	for (gp_mask left = step->gpus; left;) {
		gp_mask island = largest_island(machine, left);
		const unsigned task = task_for(step, tasks, gp_mask_count(island));

		island &= gp_mask_below(gp_mask_nth(island, room_in(step, tasks, task)));
		tasks[task].gpus |= island;
		left &= ~island;
	}
	for (unsigned i = 1; i < step->task_count; i++) {
		const gp_mask group = tasks[i].gpus;
		unsigned j = i;

		for (; j > 0 && gp_mask_first(tasks[j - 1].gpus) > gp_mask_first(group); j--)
			tasks[j].gpus = tasks[j - 1].gpus;
		tasks[j].gpus = group;
	}
}

static void assign_gpus(const struct gp_machine *machine, const struct gp_step *step,
			struct gp_task tasks[])
{
	const unsigned gpus = gp_mask_count(step->gpus);

	for (unsigned i = 0; i < step->task_count; i++) {
		const unsigned n = gp_map_rank(step->map, i, step->task_count, gpus);

		tasks[i] = (struct gp_task){0};
		if (step->task_gpus)
			tasks[i].gpus = step->task_gpus[i];
		else if (step->task_count >= gpus)
			tasks[i].gpus = gp_bit(gp_mask_nth(step->gpus, n));
	}
	if (!step->task_gpus && step->task_count < gpus)
		assign_groups(machine, step, tasks);
}

bool gp_plan_has_gpus(const struct gp_machine *machine, gp_mask gpus, struct gpupod_error *error)
{
	const gp_mask absent = gpus & ~gp_mask_below(machine->gpu_count);

	if (machine->gpu_count == 0)
		return gp_fail(error, "the node has no NVIDIA GPU");
	if (absent)
		return gp_fail(error, "there is no GPU %u: the node has %u, numbered from 0",
			       gp_mask_first(absent), machine->gpu_count);
	return true;
}

static bool check_step(const struct gp_machine *machine, const struct gp_step *step,
		       struct gpupod_error *error)
{
	if (!gp_plan_has_gpus(machine, step->gpus, error))
		return false;
	if (!step->gpus)
		return gp_fail(error, "the step holds no GPU");
	if (step->task_count == 0 || step->task_count > GP_MAX_TASKS)
		return gp_fail(error, "a node can have from 1 to %d tasks", GP_MAX_TASKS);
	for (unsigned i = 0; step->task_gpus && i < step->task_count; i++) {
		if (!step->task_gpus[i] || (step->task_gpus[i] & ~step->gpus))
			return gp_fail(error, "task %u is not bound to a GPU that the step holds",
				       i);
	}
	return true;
}

unsigned gp_map_rank(enum gp_map map, unsigned rank, unsigned ranks, unsigned gpus)
{
	return map == GP_MAP_BLOCK ? rank * gpus / ranks : rank % gpus;
}

bool gp_plan(const struct gp_machine *machine, const struct gp_step *step, struct gp_task tasks[],
	     struct gpupod_error *error)
{
	if (!check_step(machine, step, error))
		return false;
	assign_gpus(machine, step, tasks);
	for (unsigned i = 0; i < step->task_count; i++)
		tasks[i].memory = gp_machine_domains_near(machine, tasks[i].gpus);

	/* A lone task may be a launcher, whose workers will want memory beside each of its GPUs. */
	if (step->task_count == 1 && gp_mask_count(tasks->memory) > 1)
		tasks->memory = gp_mask_below(machine->domain_count);
	return gp_plan_cores(machine, step, tasks, error);
}
