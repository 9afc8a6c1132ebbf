/* How a request lies on the nodes of one pod. */
#ifndef GPUPOD_FIT_H
#define GPUPOD_FIT_H

#include "job_submit/request.h"

enum gp_fill {
	GP_FILL_PART,
	GP_FILL_WHOLE, /* it asks for all GPUs of each node, and Slurm can give no other number */
	GP_FILL_IF_PINNED, /* its GPUs fill whole nodes, if Slurm is told not to spread them */
	GP_FILL_OVER,      /* some node would need more GPUs than it has */
};

struct gp_fit {
	uint64_t nodes; /* the fewest that hold it */
	bool multi_node;
	enum gp_fill fill;
};

struct gp_fit gp_fit(const struct gp_request *request, const struct gp_pod *pod);

/* The CPUs of one node for which it has the job's memory per CPU. */
uint32_t gp_fit_usable_cpus(const struct gp_request *request, const struct gp_pod *pod);

/* How many of the job's tasks one node has CPUs and memory for. 0 if not even one. */
uint32_t gp_fit_tasks_per_node(const struct gp_request *request, const struct gp_pod *pod);

/* The CPUs that the job asks for on each of `nodes` nodes, given all their GPUs. */
uint64_t gp_fit_cpus_per_node(const struct gp_request *request, const struct gp_pod *pod,
			      uint64_t nodes);

/* Whether `nodes` nodes have the CPUs and memory for what the job asks of each one. */
bool gp_fit_has_room(const struct gp_request *request, const struct gp_pod *pod, uint64_t nodes);

/* Its --cpus-per-gpu and --mem-per-gpu if it had all GPUs, lowered to fit; 0 if they can stay. */
uint32_t gp_fit_lowered_cpus_per_gpu(const struct gp_request *request, const struct gp_pod *pod);
uint32_t gp_fit_lowered_memory_per_gpu(const struct gp_request *request, const struct gp_pod *pod);

#endif
