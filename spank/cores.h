/* Which CPUs a step holds on this node. */
#ifndef GPUPOD_SPANK_CORES_H
#define GPUPOD_SPANK_CORES_H

#include <gpupod.h>
#include <sched.h>

/* What Slurm says, in its own numbering of cores. */
struct gp_slurm_cores {
	cpu_set_t cores;
	unsigned cpu_count;
	unsigned threads_per_core; /* the user's limit; 0 for none */
	cpu_set_t masks;           /* the union of the masks that Slurm gave the step's tasks */
};

/* Translates that to the kernel's CPUs. */
bool gp_slurm_cores_to_cpus(const struct gpupod_node *node, const struct gp_slurm_cores *slurm,
			    cpu_set_t *cpus, struct gpupod_error *error);

/* Adds the job's CPUs. Where the step's masks fit two readings, it adds only what both give. */
void gp_slurm_add_job_cpus(const struct gpupod_node *node, const struct gp_slurm_cores *slurm,
			   const cpu_set_t *job_cores, cpu_set_t *cpus);

/* The union of the masks in a SLURM_CPU_BIND_LIST, such as "0x0003,0x000C". */
void gp_slurm_masks_parse(const char *list, cpu_set_t *cpus);

#endif
