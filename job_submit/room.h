/* What one node has for a job, under the defaults and limits of one partition. */
#ifndef GPUPOD_ROOM_H
#define GPUPOD_ROOM_H

#include "job_submit/request.h"

struct gp_room {
	bool suits; /* it has all that the job asks of each node */

	/* The job's own figures, or those that Slurm will put in their place. */
	uint32_t cpus_per_task;
	uint32_t cpus_per_gpu;
	uint32_t cpus_per_node;  /* the least */
	uint32_t memory_per_cpu; /* MB; these two are 0 where Slurm does not count memory */
	uint32_t memory_per_gpu;

	uint32_t cpus;  /* that the job may use, and has memory for */
	uint32_t tasks; /* that fit in those */
	uint32_t gpus;  /* of its type, for which there are CPUs, memory and whole tasks */
	/* Towards the job's total. CPUs per GPU count every thread, whatever the tasks per core. */
	uint32_t countable_cpus;
	bool needs_task_per_core; /* to overcommit one node, or for GP_SLURM_UNDERCOUNTS_CORES */
};

/* With no `partition`, there is no default and no limit. */
struct gp_room gp_room(const struct gp_request *request, const struct gp_partition *partition,
		       const struct gp_hardware *node);

/* Whether the node has the GPUs that the job asks of each one, and at least one of its type. */
bool gp_has_gpus_for(const struct gp_request *request, const struct gp_hardware *node);

/* Whether the partition lets one job have all CPUs of the node. */
bool gp_allows_all_cpus(const struct gp_partition *partition, const struct gp_hardware *node);

/* The most MB per CPU with which one job can have all CPUs of the node. */
uint32_t gp_memory_for_all_cpus(const struct gp_partition *partition,
				const struct gp_hardware *node);

#endif
