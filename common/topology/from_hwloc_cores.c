#include <string.h>
#include <sys/param.h>

#include "common/topology/from_hwloc.h"

static bool is_gpu_memory(hwloc_obj_t numa)
{
	return numa->subtype && strcmp(numa->subtype, "GPUMemory") == 0;
}

/* GPU, CXL and on-package memory share a CPU's locality, but are numbered after its own memory. */
static hwloc_obj_t numa_node_of(hwloc_topology_t topology, unsigned cpu)
{
	hwloc_obj_t best = NULL;
	hwloc_obj_t numa = NULL;

	while ((numa = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, numa))) {
		if (hwloc_bitmap_isset(numa->cpuset, cpu) && !is_gpu_memory(numa) &&
		    (!best || numa->os_index < best->os_index))
			best = numa;
	}
	return best;
}

static unsigned socket_of(hwloc_topology_t topology, unsigned cpu)
{
	hwloc_obj_t package = NULL;

	while ((package = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PACKAGE, package))) {
		if (hwloc_bitmap_isset(package->cpuset, cpu))
			return package->logical_index;
	}
	return 0;
}

static bool find_domain(hwloc_topology_t topology, struct gp_machine *machine, struct gp_core *core,
			struct gpupod_error *error)
{
	hwloc_obj_t numa = numa_node_of(topology, core->cpus[0]);
	const unsigned socket = socket_of(topology, core->cpus[0]);
	unsigned i = 0;

	if (!numa)
		numa = hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, 0);
	if (!numa || numa->os_index >= GP_MAX_CPUS)
		return gp_fail(error, "CPU %u has no usable NUMA node", core->cpus[0]);
	while (i < machine->domain_count &&
	       (machine->domains[i].numa != numa->os_index || machine->domains[i].socket != socket))
		i++;
	if (i == GP_MAX_DOMAINS)
		return gp_fail(error, "more than the limit of %d NUMA nodes", GP_MAX_DOMAINS);
	machine->domains[i].numa = (uint16_t)numa->os_index;
	machine->domains[i].socket = (uint16_t)socket;
	machine->domain_count = MAX(machine->domain_count, i + 1);
	core->domain = (uint8_t)i;
	return true;
}

/* Moves the CPUs from `first` to `last` that are in both `of_core` and `left` to a new core. */
static bool add_core(struct gp_machine *machine, hwloc_const_cpuset_t of_core, int first, int last,
		     hwloc_cpuset_t left, struct gpupod_error *error)
{
	struct gp_core core = {0};

	for (int cpu = first; cpu >= 0 && cpu <= last; cpu = hwloc_bitmap_next(of_core, cpu)) {
		if (!hwloc_bitmap_isset(left, (unsigned)cpu))
			continue;
		if (core.cpu_count == GP_MAX_THREADS)
			return gp_fail(error, "more than the limit of %d threads in a core",
				       GP_MAX_THREADS);
		core.cpus[core.cpu_count++] = (uint16_t)cpu;
		hwloc_bitmap_clr(left, (unsigned)cpu);
	}
	if (core.cpu_count > 0)
		machine->cores[machine->core_count++] = core;
	return true;
}

static bool add_cores(hwloc_topology_t topology, struct gp_machine *machine, hwloc_cpuset_t left,
		      struct gpupod_error *error)
{
	hwloc_obj_t core = NULL;

	if (hwloc_bitmap_iszero(left))
		return gp_fail(error, "it shows no CPU");
	if ((unsigned)hwloc_bitmap_last(left) >= GP_MAX_CPUS)
		return gp_fail(error, "more than the limit of %d CPUs", GP_MAX_CPUS);
	while ((core = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_CORE, core))) {
		if (!add_core(machine, core->cpuset, hwloc_bitmap_first(core->cpuset), GP_MAX_CPUS,
			      left, error))
			return false;
	}
	for (int cpu; (cpu = hwloc_bitmap_first(left)) >= 0;) {
		if (!add_core(machine, left, cpu, cpu, left, error))
			return false;
	}
	return true;
}

static void add_distances(hwloc_topology_t topology, struct gp_machine *machine)
{
	struct hwloc_distances_s *matrix;
	unsigned count = 1;

	if (hwloc_distances_get_by_type(topology, HWLOC_OBJ_NUMANODE, &count, &matrix,
					HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) < 0 ||
	    count == 0)
		return;
	for (unsigned from = 0; from < machine->domain_count; from++) {
		for (unsigned to = 0; to < machine->domain_count; to++) {
			hwloc_uint64_t there;
			hwloc_uint64_t back;

			if (hwloc_distances_obj_pair_values(
				    matrix,
				    hwloc_get_numanode_obj_by_os_index(topology,
								       machine->domains[from].numa),
				    hwloc_get_numanode_obj_by_os_index(topology,
								       machine->domains[to].numa),
				    &there, &back) == 0)
				machine->domains[from].distances[to] = (uint8_t)MIN(there, 255);
		}
	}
	hwloc_distances_release(topology, matrix);
}

bool gp_hwloc_cores(hwloc_topology_t topology, struct gp_machine *machine,
		    struct gpupod_error *error)
{
	hwloc_cpuset_t left = hwloc_bitmap_dup(hwloc_topology_get_topology_cpuset(topology));
	bool good = left ? add_cores(topology, machine, left, error) : gp_fail_memory(error);

	hwloc_bitmap_free(left);
	for (unsigned i = 0; good && i < machine->core_count; i++)
		good = find_domain(topology, machine, &machine->cores[i], error);
	if (good)
		add_distances(topology, machine);
	return good;
}
