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
struct reading {
	bool as_cores;
	bool as_threads;
	unsigned threads; /* of each core */
};

static struct reading choose_reading(const struct gpupod_node *node,
				     const struct gp_slurm_cores *slurm)
{
	const int core_count = CPU_COUNT(&slurm->cores);
	const unsigned slurm_threads = MAX(slurm->cpu_count / (unsigned)MAX(core_count, 1), 1);
	struct reading reading = {.threads = slurm->threads_per_core
						     ? MIN(slurm->threads_per_core, slurm_threads)
						     : slurm_threads};
	cpu_set_t cpus;

	reading.as_cores = read_as_cores(node, &slurm->cores, reading.threads, &cpus) == core_count;

	const bool holds_masks = is_subset(&slurm->masks, &cpus);
	reading.as_threads = slurm_threads == 1 &&
			     read_as_threads(node, &slurm->cores, &cpus) == core_count &&
			     (!reading.as_cores || is_subset(&slurm->masks, &cpus));
	reading.as_cores &= holds_masks || !reading.as_threads;
	/* Where it schedules whole cores, it counts one CPU for each and hands out every thread. */
	if (!slurm->threads_per_core && !holds_masks)
		reading.threads = UINT_MAX;
	return reading;
}

bool gp_slurm_cores_to_cpus(const struct gpupod_node *node, const struct gp_slurm_cores *slurm,
			    cpu_set_t *cpus, struct gpupod_error *error)
{
	const struct reading reading = choose_reading(node, slurm);

	if (reading.as_threads)
		read_as_threads(node, &slurm->cores, cpus);
	else
		read_as_cores(node, &slurm->cores, reading.threads, cpus);
	return reading.as_cores || reading.as_threads ||
	       gp_fail(error, "slurm.conf gives the node more cores than it has");
}

void gp_slurm_add_job_cpus(const struct gpupod_node *node, const struct gp_slurm_cores *slurm,
			   const cpu_set_t *job_cores, cpu_set_t *cpus)
{
	const struct reading reading = choose_reading(node, slurm);
	const int count = CPU_COUNT(job_cores);
	cpu_set_t as_cores;
	cpu_set_t as_threads;
	const bool cores_fit = reading.as_cores &&
			       read_as_cores(node, job_cores, reading.threads, &as_cores) == count;
	const bool threads_fit =
		reading.as_threads && read_as_threads(node, job_cores, &as_threads) == count;

	if (cores_fit && threads_fit)
		CPU_AND(&as_cores, &as_cores, &as_threads);
	if (cores_fit || threads_fit)
		CPU_OR(cpus, cpus, cores_fit ? &as_cores : &as_threads);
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
