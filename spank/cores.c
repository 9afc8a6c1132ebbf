#include "spank/cores.h"

#include <hwloc/bitmap.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/words.h"

static bool is_subset(const cpu_set_t *part, const cpu_set_t *whole)
{
	cpu_set_t common;

	CPU_AND(&common, part, whole);
	return CPU_EQUAL(&common, part);
}

/* Each returns how many of Slurm's cores it found on the node. */
static int read_as_cores(const struct gpupod_node *node, const cpu_set_t *cores, unsigned threads,
			 cpu_set_t *cpus)
{
	int found = 0;
	int cpu;

	CPU_ZERO(cpus);
	for (unsigned core = 0; gpupod_node_cpu(node, core, 0) >= 0; core++) {
		if (!CPU_ISSET(core, cores))
			continue;
		for (unsigned i = 0; i < threads && (cpu = gpupod_node_cpu(node, core, i)) >= 0;
		     i++)
			CPU_SET((size_t)cpu, cpus);
		found++;
	}
	return found;
}

static int read_as_threads(const struct gpupod_node *node, const cpu_set_t *cores, cpu_set_t *cpus)
{
	unsigned number = 0;
	int cpu;

	CPU_ZERO(cpus);
	for (unsigned core = 0; gpupod_node_cpu(node, core, 0) >= 0; core++) {
		for (unsigned i = 0; (cpu = gpupod_node_cpu(node, core, i)) >= 0; i++, number++) {
			if (CPU_ISSET(number, cores))
				CPU_SET((size_t)cpu, cpus);
		}
	}
	return CPU_COUNT(cpus);
}

/*
 * Slurm numbers the cores of slurm.conf, which need not be the machine's. With one CPU to a core,
 * either it schedules whole cores, or the node is declared as CPUs=N alone and each hardware
 * thread is a core to it. The masks that it made tell which.
 */
bool gp_slurm_cores_to_cpus(const struct gpupod_node *node, const struct gp_slurm_cores *slurm,
			    cpu_set_t *cpus, struct gpupod_error *error)
{
	const int core_count = CPU_COUNT(&slurm->cores);
	const unsigned slurm_threads = MAX(slurm->cpu_count / (unsigned)MAX(core_count, 1), 1);
	const unsigned threads = slurm->threads_per_core
					 ? MIN(slurm->threads_per_core, slurm_threads)
					 : slurm_threads;
	const bool cores_fit = read_as_cores(node, &slurm->cores, threads, cpus) == core_count;
	cpu_set_t as_threads;

	if (slurm_threads == 1 && read_as_threads(node, &slurm->cores, &as_threads) == core_count &&
	    (!cores_fit || is_subset(&slurm->masks, &as_threads))) {
		*cpus = as_threads;
		return true;
	}
	/* Where it schedules whole cores, it counts one CPU for each and hands out every thread. */
	if (!slurm->threads_per_core && !is_subset(&slurm->masks, cpus))
		read_as_cores(node, &slurm->cores, UINT_MAX, cpus);
	return cores_fit || gp_fail(error, "slurm.conf gives the node more cores than it has");
}

void gp_slurm_masks_parse(const char *list, cpu_set_t *cpus)
{
	hwloc_bitmap_t mask = hwloc_bitmap_alloc();
	struct gp_span item;

	CPU_ZERO(cpus);
	while (mask && gp_list_next(&list, &item)) {
		char *const text = strndup(item.start, item.length);

		if (text && hwloc_bitmap_taskset_sscanf(mask, text) == 0) {
			for (int cpu = hwloc_bitmap_first(mask); cpu >= 0 && cpu < CPU_SETSIZE;
			     cpu = hwloc_bitmap_next(mask, cpu))
				CPU_SET((size_t)cpu, cpus);
		}
		free(text);
	}
	hwloc_bitmap_free(mask);
}
