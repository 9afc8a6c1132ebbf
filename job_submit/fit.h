/* How a request lies on the nodes of one pod. */
#ifndef GPUPOD_FIT_H
#define GPUPOD_FIT_H

#include "job_submit/room.h"

enum gp_fill {
	GP_FILL_PART,
	GP_FILL_WHOLE, /* it asks for all GPUs of each node, and Slurm can give no other number */
	GP_FILL_IF_PINNED, /* its GPUs fill whole nodes, if Slurm is told not to spread them */
	GP_FILL_OVER,      /* some node would need more GPUs than it has, or have no task */
};

struct gp_fit {
	/* Where the pod suits it best, among the nodes and partitions that it may use. */
	const struct gp_hardware *node;
	const struct gp_partition *partition; /* NULL if none of its partitions has the pod */
	struct gp_room room;
	uint64_t nodes; /* the fewest that hold it */
	bool multi_node;
	enum gp_fill fill;
};

/* The pod must have hardware. */
struct gp_fit gp_fit(const struct gp_request *request, const struct gp_pod *pod);

static inline bool gp_fills_nodes(const struct gp_fit *fit)
{
	return fit->fill == GP_FILL_WHOLE || fit->fill == GP_FILL_IF_PINNED;
}

/* The CPUs that the job asks for on each node, if it has all their GPUs and even tasks. */
uint64_t gp_fit_cpus_per_node(const struct gp_request *request, const struct gp_fit *fit);

/* Its CPUs and memory per GPU if it had all GPUs, lowered to fit; 0 if they can stay. */
uint32_t gp_lowered_cpus_per_gpu(const struct gp_room *room, const struct gp_hardware *node);
uint32_t gp_lowered_memory_per_gpu(const struct gp_room *room, const struct gp_hardware *node);

#endif
