#include "common/plan/workers.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/plan/plan.h"

static bool has_core(const struct gp_machine *machine, const cpu_set_t *cpus, unsigned core)
{
	for (unsigned i = 0; i < machine->cores[core].cpu_count; i++) {
		if (CPU_ISSET(machine->cores[core].cpus[i], cpus))
			return true;
	}
	return false;
}

static unsigned count_cores(const struct gp_machine *machine, const cpu_set_t *cpus)
{
	unsigned count = 0;

	for (unsigned core = 0; core < machine->core_count; core++)
		count += has_core(machine, cpus, core);
	return count;
}

/* Narrows `step` to those of its GPUs and their shares of its CPUs. */
static bool take_shares(const struct gp_machine *machine, gp_mask gpus, struct gp_step *step,
			struct gpupod_error *error)
{
	struct gp_task shares[GP_MAX_GPUS];

	if (gpus == step->gpus)
		return true;
	step->task_count = gp_mask_count(step->gpus);
	if (!gp_plan(machine, step, shares, error))
		return false;
	step->gpus = gpus;
	CPU_ZERO(&step->cpus);
	for (unsigned i = 0; i < step->task_count; i++) {
		if (shares[i].gpus & gpus)
			CPU_OR(&step->cpus, &step->cpus, &shares[i].cpus);
	}
	return true;
}

bool gp_worker_gets_a_group(const struct gp_worker *worker, enum gp_map map)
{
	return worker->rank.launcher != GP_PYTORCH && map != GP_MAP_FIRST &&
	       worker->rank.count > 1 && worker->rank.count < worker->device_count;
}

static bool divide(const struct gp_machine *machine, struct gp_step step,
		   const struct gp_worker *worker, struct gp_task *place,
		   struct gpupod_error *error)
{
	const unsigned count = step.task_count;
	const unsigned devices = MIN(count, worker->device_count);
	struct gp_task *const places = calloc(count, sizeof(*places));
	gp_mask *const gpus = calloc(count, sizeof(*gpus));

	for (unsigned i = 0; gpus && i < count; i++)
		gpus[i] = gp_bit(worker->devices[gp_map_rank(step.map, i, count, devices)]);
	if (!gp_worker_gets_a_group(worker, step.map))
		step.task_gpus = gpus;

	const bool planned =
		places && gpus ? gp_plan(machine, &step, places, error) : gp_fail_memory(error);
	if (planned)
		*place = places[worker->rank.number];
	free(gpus);
	free(places);
	return planned;
}

bool gp_plan_worker(const struct gp_machine *machine, const struct gp_step *step,
		    const struct gp_worker *worker, struct gp_task *place,
		    struct gpupod_error *error)
{
	const unsigned devices = worker->device_count;
	const unsigned count =
		worker->rank.count ? worker->rank.count : MAX(devices, worker->rank.number + 1);
	struct gp_step part = {
		.gpus = step->gpus, .cpus = step->cpus, .bind = step->bind, .map = step->map};
	gp_mask seen = 0;

	for (unsigned i = 0; i < devices; i++)
		seen |= gp_bit(worker->devices[i]);
	if (!seen || seen & ~step->gpus)
		return gp_fail(error, "the worker's GPUs are not the step's");
	if (!take_shares(machine, seen, &part, error))
		return false;

	/* A list too short for all the workers, where each could have one like it, is its own. */
	if (count == 1 ||
	    (!worker->shares_list &&
	     (devices == 1 || (count > devices && count * devices <= gp_mask_count(step->gpus))))) {
		*place = (struct gp_task){.gpus = seen, .cpus = part.cpus};
		return true;
	}
	if (seen != step->gpus && count > MAX(devices, count_cores(machine, &part.cpus)))
		return gp_fail(error, "the workers outnumber the cores of their GPUs");
	part.task_count = count;
	return divide(machine, part, worker, place, error);
}

enum level {
	CORE,
	NUMA_NODE,
	SOCKET,
	LEVEL_COUNT,
};

static unsigned unit_of(const struct gp_machine *machine, enum level level, unsigned core)
{
	const struct gp_domain *const domain = &machine->domains[machine->cores[core].domain];

	return level == CORE ? core : level == NUMA_NODE ? domain->numa : domain->socket;
}

/* The first available core of the unit whose turn it is. */
static unsigned dealt_core(const struct gp_machine *machine, const cpu_set_t *available,
			   enum level level, unsigned rank)
{
	uint16_t firsts[GP_MAX_CPUS];
	unsigned count = 0;

	for (unsigned core = 0; core < machine->core_count; core++) {
		if (has_core(machine, available, core) &&
		    (count == 0 ||
		     unit_of(machine, level, core) != unit_of(machine, level, firsts[count - 1])))
			firsts[count++] = (uint16_t)core;
	}
	return count ? firsts[rank % count] : 0;
}

static bool is_unit(const struct gp_machine *machine, const cpu_set_t *available, enum level level,
		    unsigned member, const cpu_set_t *mask)
{
	for (unsigned core = 0; core < machine->core_count; core++) {
		if (has_core(machine, mask, core) !=
		    (has_core(machine, available, core) &&
		     unit_of(machine, level, core) == unit_of(machine, level, member)))
			return false;
	}
	return true;
}

bool gp_is_open_mpis_default(const struct gp_machine *machine, const cpu_set_t *available,
			     unsigned rank, const cpu_set_t *mask)
{
	for (enum level dealt = 0; dealt < LEVEL_COUNT; dealt++) {
		const unsigned core = dealt_core(machine, available, dealt, rank);

		for (enum level bound = dealt; bound < LEVEL_COUNT; bound++) {
			if (is_unit(machine, available, bound, core, mask))
				return true;
		}
	}
	return false;
}
