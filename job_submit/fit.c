#include "job_submit/fit.h"

#include <stdlib.h>
#include <sys/param.h>

/* How many nodes `amount` takes. What fits no node at all is counted as one to a node. */
static uint64_t nodes_for(uint64_t amount, uint64_t per_node)
{
	return amount <= per_node ? 1 : (amount - 1) / MAX(per_node, 1) + 1;
}

uint32_t gp_fit_usable_cpus(const struct gp_request *request, const struct gp_pod *pod)
{
	if (!request->memory_per_cpu || !pod->memory_per_node)
		return pod->cpus_per_node;
	return MIN(pod->cpus_per_node, pod->memory_per_node / request->memory_per_cpu);
}

uint32_t gp_fit_tasks_per_node(const struct gp_request *request, const struct gp_pod *pod)
{
	return request->overcommit ? UINT32_MAX
				   : gp_fit_usable_cpus(request, pod) / request->cpus_per_task;
}

/* The GPUs of a node for which there are CPUs, memory and whole tasks. */
static uint64_t usable_gpus(const struct gp_request *request, const struct gp_pod *pod)
{
	uint32_t gpus = pod->gpus_per_node;

	if (request->cpus_per_gpu)
		gpus = MIN(gpus, gp_fit_usable_cpus(request, pod) / request->cpus_per_gpu);
	if (request->memory_per_gpu && pod->memory_per_node)
		gpus = MIN(gpus, pod->memory_per_node / request->memory_per_gpu);
	return request->gpus.per_task ? gpus - gpus % request->gpus.per_task : gpus;
}

static uint64_t nodes_by_task_limit(const struct gp_request *request)
{
	const uint64_t per_node = (uint64_t)request->tasks_per_gpu * request->gpus.per_node;
	/* sbatch puts one node's tasks in place of --ntasks, but leaves their CPUs. */
	const uint64_t by_cpus = request->cpus_per_gpu ? 0 : request->cpus / request->cpus_per_task;

	if (request->tasks_per_node)
		return nodes_for(request->tasks, request->tasks_per_node);
	return per_node ? nodes_for(MAX(request->tasks, by_cpus), per_node) : 1;
}

static uint64_t fewest_nodes(const struct gp_request *request, const struct gp_pod *pod)
{
	const uint64_t tasks = MAX(request->tasks, request->cpus / request->cpus_per_task);
	/* --sockets-per-node is a minimum, so 1 says nothing of what a node can hold. */
	const bool counted =
		request->gpus.per_node || request->gpus_per_node > request->gpus.per_socket;
	const uint64_t gpus = counted ? request->gpus_per_node : usable_gpus(request, pod);
	const uint64_t by_gpus = nodes_for(request->total_gpus, gpus);
	const uint64_t by_cpus = nodes_for(tasks, gp_fit_tasks_per_node(request, pod));
	const uint64_t by_tasks = nodes_by_task_limit(request);
	const uint32_t by_features = MAX(request->constraint.nodes, request->prefer.nodes);

	return MAX(MAX(MAX(by_gpus, by_cpus), MAX(by_tasks, by_features)), request->min_nodes);
}

/* Whether `nodes` is one of `counts`, such as "2,4-6". */
static bool is_listed(uint64_t nodes, const char *counts)
{
	for (struct gp_span range; gp_list_next(&counts, &range);) {
		char *end;
		const uint64_t least = strtoull(range.start, &end, 10);
		const uint64_t most = *end == '-' ? strtoull(end + 1, NULL, 10) : least;

		if (nodes >= least && nodes <= most)
			return true;
	}
	return false;
}

static bool overfills(const struct gp_request *request, uint64_t gpus)
{
	if (request->gpus_per_node > gpus || request->gpus.per_task > gpus)
		return true;
	if (request->max_nodes && request->total_gpus > request->max_nodes * gpus)
		return true;
	/* Every node has a task. */
	return request->tasks && request->total_gpus > request->tasks * gpus;
}

static enum gp_fill fill(const struct gp_request *request, const struct gp_pod *pod, uint64_t nodes)
{
	const uint64_t gpus = pod->gpus_per_node;

	if (overfills(request, gpus))
		return GP_FILL_OVER;
	if (request->gpus.per_node == gpus)
		return GP_FILL_WHOLE;
	if (request->gpus_per_node && request->gpus_per_node != gpus)
		return GP_FILL_PART;
	if (!request->total_gpus)
		return request->gpus_per_node ? GP_FILL_IF_PINNED : GP_FILL_PART;
	if (request->total_gpus % gpus || request->total_gpus / gpus != nodes)
		return GP_FILL_PART;
	if (request->gpus.per_task && gpus % request->gpus.per_task)
		return GP_FILL_PART;
	if (request->node_counts && !is_listed(nodes, request->node_counts))
		return GP_FILL_PART;
	return GP_FILL_IF_PINNED;
}

struct gp_fit gp_fit(const struct gp_request *request, const struct gp_pod *pod)
{
	/* Slurm never gives more than the maximum: it refuses a job that does not fit in it. */
	const uint64_t fewest = fewest_nodes(request, pod);
	const uint64_t nodes = request->max_nodes ? MIN(fewest, request->max_nodes) : fewest;
	const bool unknown_count = !request->max_nodes && request->required.opaque;

	return (struct gp_fit){
		.nodes = nodes,
		.multi_node = nodes > 1 || request->max_nodes > 1 || request->heterogeneous ||
			      unknown_count,
		.fill = fill(request, pod, nodes),
	};
}

uint64_t gp_fit_cpus_per_node(const struct gp_request *request, const struct gp_pod *pod,
			      uint64_t nodes)
{
	uint64_t tasks = request->tasks ? nodes_for(request->tasks, nodes) : 1;

	if (request->tasks_per_node)
		tasks = MIN(request->tasks_per_node, request->tasks);

	const uint64_t for_tasks = (request->overcommit ? 1 : tasks) * request->cpus_per_task;
	const uint64_t for_gpus = (uint64_t)request->cpus_per_gpu * pod->gpus_per_node;
	return MAX(MAX(for_tasks, for_gpus), request->cpus_per_node);
}

bool gp_fit_has_room(const struct gp_request *request, const struct gp_pod *pod, uint64_t nodes)
{
	return gp_fit_cpus_per_node(request, pod, nodes) <= gp_fit_usable_cpus(request, pod) &&
	       !gp_fit_lowered_memory_per_gpu(request, pod) &&
	       (!pod->memory_per_node || request->memory_per_node <= pod->memory_per_node);
}

static uint32_t lowered(uint32_t asked, uint32_t room, const struct gp_pod *pod)
{
	const uint32_t share = MAX(room / pod->gpus_per_node, 1);

	return asked > share ? share : 0;
}

uint32_t gp_fit_lowered_cpus_per_gpu(const struct gp_request *request, const struct gp_pod *pod)
{
	return lowered(request->cpus_per_gpu, gp_fit_usable_cpus(request, pod), pod);
}

uint32_t gp_fit_lowered_memory_per_gpu(const struct gp_request *request, const struct gp_pod *pod)
{
	return pod->memory_per_node ? lowered(request->memory_per_gpu, pod->memory_per_node, pod)
				    : 0;
}
