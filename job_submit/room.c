#include "job_submit/room.h"

#include <sys/param.h>

static const struct gp_partition unlimited = {
	.max_cpus_per_node = UINT32_MAX,
	.max_cpus_per_socket = UINT32_MAX,
	.max_memory_per_cpu = UINT32_MAX,
	.max_memory_per_node = UINT32_MAX,
};

bool gp_has_gpus_for(const struct gp_request *request, const struct gp_hardware *node)
{
	const struct gp_gpu_request *const gpus = &request->gpus;
	const uint32_t least = MAX(MAX(gpus->per_node, gpus->per_task), MAX(gpus->per_socket, 1));

	return gp_hardware_gpus(node, gpus->type) >= least &&
	       (!gpus->mixed_types || node->gpu_types > 1);
}

bool gp_allows_all_cpus(const struct gp_partition *partition, const struct gp_hardware *node)
{
	return partition->max_cpus_per_node >= node->cpus &&
	       partition->max_cpus_per_socket >= node->all_cpus / node->sockets;
}

uint32_t gp_memory_for_all_cpus(const struct gp_partition *partition,
				const struct gp_hardware *node)
{
	/* Slurm holds an exclusive job to MaxMemPerNode as if it had the partition's largest node.
	 */
	const uint32_t allowed =
		partition->max_memory_per_node / MAX(partition->largest_node_cpus, 1);

	return partition->counts_memory ? MIN(node->memory / MAX(node->cpus, 1), allowed) : allowed;
}

static void apply_defaults(const struct gp_request *request, const struct gp_partition *partition,
			   struct gp_room *room)
{
	room->cpus_per_task = request->cpus_per_task;
	room->cpus_per_gpu = request->cpus_per_gpu;
	room->memory_per_cpu =
		request->gives_memory ? request->memory_per_cpu : partition->default_memory_per_cpu;
	room->memory_per_gpu = request->memory_per_gpu ? request->memory_per_gpu
						       : partition->default_memory_per_gpu;
	if (!room->cpus_per_gpu && !request->gives_cpus_per_task && !request->tasks_per_gpu &&
	    gp_request_has_gpus(request))
		room->cpus_per_gpu = partition->default_cpus_per_gpu;
	if (room->memory_per_cpu > partition->max_memory_per_cpu) {
		const uint32_t ratio =
			(room->memory_per_cpu - 1) / partition->max_memory_per_cpu + 1;

		room->cpus_per_task =
			(uint32_t)MIN((uint64_t)room->cpus_per_task * ratio, UINT16_MAX);
		room->memory_per_cpu = (room->memory_per_cpu - 1) / ratio + 1;
	}
	room->cpus_per_task = (uint32_t)MIN(
		MAX(room->cpus_per_task, (uint64_t)room->cpus_per_gpu * request->gpus.per_task),
		UINT16_MAX);
	if (!partition->counts_memory)
		room->memory_per_gpu = 0;
}

static uint32_t tasks_per_core(const struct gp_request *request,
			       const struct gp_partition *partition)
{
	return request->tasks_per_core ? request->tasks_per_core : partition->one_task_per_core;
}

/* With at most `sharers` tasks to a core, or any number if that is 0. */
static uint32_t count_cpus(const struct gp_request *request, const struct gp_partition *partition,
			   const struct gp_hardware *node, const struct gp_room *room,
			   uint32_t sharers)
{
	const uint32_t threads = node->cpus_per_core;
	const uint64_t by_socket =
		(uint64_t)(partition->max_cpus_per_socket / threads) * node->sockets;
	const uint32_t present = (request->spared_cores ? node->all_cpus : node->cpus) / threads;
	const uint32_t cores =
		(uint32_t)MIN(present - MIN(request->spared_cores, present), by_socket);
	uint32_t used = threads;

	if (request->threads_per_core)
		used = MIN(used, request->threads_per_core);
	if (sharers)
		used = MIN(used, sharers * room->cpus_per_task);

	const uint32_t cpus = MIN(cores * used, partition->max_cpus_per_node);
	/* Memory per GPU takes the place of a default per CPU, but too late for a batch job's test.
	 */
	if (!room->memory_per_cpu || !partition->counts_memory ||
	    (room->memory_per_gpu && !request->gives_memory && gp_request_has_gpus(request) &&
	     !request->job->script))
		return cpus;

	/* A core's idle threads are charged too, unless the job limits its threads by name. */
	const uint64_t per_core =
		(uint64_t)room->memory_per_cpu * (request->threads_per_core ? used : threads);
	uint64_t affordable = node->memory / per_core;

	if (partition->whole_sockets && !sharers && !request->threads_per_core &&
	    affordable < cores)
		affordable -= affordable % MAX(node->cores_per_socket, 1);
	return (uint32_t)MIN(cpus, affordable * used);
}

/* Slurm wants CPUs for all tasks of a GPU job with one node, unless it has tasks per core. */
static bool ignores_overcommit(const struct gp_request *request,
			       const struct gp_partition *partition)
{
	return request->max_nodes == 1 && gp_request_has_gpus(request) &&
	       !tasks_per_core(request, partition);
}

static uint32_t count_tasks(const struct gp_request *request, const struct gp_partition *partition,
			    const struct gp_hardware *node, const struct gp_room *room)
{
	const bool own_cores = tasks_per_core(request, partition) == 1 &&
			       !request->threads_per_core && room->cpus_per_task > 1;
	const uint32_t each =
		own_cores ? roundup(room->cpus_per_task, node->cpus_per_core) : room->cpus_per_task;
	const bool overcommit = request->overcommit && !ignores_overcommit(request, partition);
	uint32_t tasks = overcommit && room->cpus >= each ? UINT32_MAX : room->cpus / each;

	if (request->tasks_per_socket && !request->overcommit)
		tasks = MIN(tasks, request->tasks_per_socket * node->sockets);
	return tasks;
}

static uint32_t count_gpus(const struct gp_request *request, const struct gp_hardware *node,
			   const struct gp_room *room)
{
	const uint32_t per_task = request->gpus.per_task;
	uint64_t gpus = gp_hardware_gpus(node, request->gpus.type);

	if (room->cpus_per_gpu)
		gpus = MIN(gpus, room->countable_cpus / room->cpus_per_gpu);
	if (room->memory_per_gpu)
		gpus = MIN(gpus, node->memory / room->memory_per_gpu);
	if (request->tasks_per_gpu)
		gpus = MIN(gpus, room->tasks / request->tasks_per_gpu);
	if (request->gpus.per_socket)
		gpus = MIN(gpus, (uint64_t)request->gpus.per_socket * node->sockets);
	if (per_task)
		gpus = MIN(MIN(gpus / per_task, room->tasks),
			   request->tasks_per_node ? request->tasks_per_node : UINT32_MAX) *
		       per_task;
	return (uint32_t)gpus;
}

static bool has_gres(const char *list, bool counted, const struct gp_hardware *node)
{
	for (struct gp_gres gres; gp_gres_next(&list, &gres);) {
		const uint32_t least = counted ? gres.count : MIN(gres.count, 1);

		if (!gres.fault && !gp_span_equals(gres.name, "gpu") &&
		    gp_hardware_count(node, gres.name, gres.type) < least)
			return false;
	}
	return true;
}

static bool has_other_gres(const struct gp_request *request, const struct gp_hardware *node)
{
	const job_desc_msg_t *const job = request->job;

	if (request->nics &&
	    gp_hardware_count_named(node, request->with_nics_of->config->nic_gres) < request->nics)
		return false;
	return !request->gpus.other_gres || (has_gres(job->tres_per_node, true, node) &&
					     has_gres(job->tres_per_task, true, node) &&
					     has_gres(job->tres_per_socket, true, node) &&
					     has_gres(job->tres_per_job, false, node));
}

static uint32_t memory_per_node(const struct gp_request *request,
				const struct gp_partition *partition)
{
	return request->gives_memory ? request->memory_per_node
				     : partition->default_memory_per_node;
}

/* What the limits count. By default that is all memory, reckoned by the partition's first node. */
static uint64_t limited_memory(const struct gp_request *request,
			       const struct gp_partition *partition, const struct gp_room *room)
{
	const uint32_t asked = memory_per_node(request, partition);

	return room->memory_per_cpu ? 0 : asked ? asked : partition->first_node_memory;
}

/* MaxMemPerCPU has Slurm add CPUs to a job with memory per node. */
static uint32_t least_cpus(const struct gp_request *request, const struct gp_partition *partition,
			   const struct gp_room *room)
{
	return (uint32_t)MAX(
		request->cpus_per_node,
		howmany(limited_memory(request, partition, room), partition->max_memory_per_cpu));
}

static bool can_be_exclusive(const struct gp_partition *partition, const struct gp_hardware *node,
			     const struct gp_request *request, const struct gp_room *room)
{
	const uint32_t threads = request->threads_per_core
					 ? MIN(request->threads_per_core, node->cpus_per_core)
					 : node->cpus_per_core;

	return partition->max_cpus_per_node >= node->cpus &&
	       (uint64_t)room->memory_per_cpu * threads / node->cpus_per_core <=
		       gp_memory_for_all_cpus(partition, node) &&
	       (uint64_t)room->memory_per_gpu * node->gpus <= node->memory &&
	       (uint64_t)room->cpus_per_gpu * node->gpus <= node->cpus;
}

/* Slurm holds memory per CPU to MaxMemPerNode by the CPUs that the options put on one node. */
static bool exceeds_memory_limit(const struct gp_request *request,
				 const struct gp_partition *partition, const struct gp_room *room)
{
	const uint64_t spread =
		request->max_nodes ? howmany((uint64_t)request->tasks, request->max_nodes) : 0;
	const uint64_t tasks = MAX(MAX(spread, request->tasks_per_node), 1);
	const uint64_t cpus = MAX(tasks * request->cpus_per_task, request->cpus_per_node);

	return partition->max_memory_per_node != UINT32_MAX &&
	       MIN(cpus, UINT32_MAX) * room->memory_per_cpu > partition->max_memory_per_node;
}

static bool suits(const struct gp_request *request, const struct gp_partition *partition,
		  const struct gp_hardware *node, const struct gp_room *room)
{
	if (gp_request_has_gpus(request) &&
	    (!gp_has_gpus_for(request, node) || room->gpus < MAX(request->gpus.per_node, 1)))
		return false;
	if (room->tasks < MAX(request->tasks_per_node, 1) || room->cpus < request->cpus_per_node ||
	    MIN(node->cpus, partition->max_cpus_per_node) < room->cpus_per_node)
		return false;
	if (node->sockets < request->sockets ||
	    node->cores_per_socket < request->cores_per_socket ||
	    node->threads_per_core < request->threads_per_core ||
	    node->tmp_disk < request->tmp_disk)
		return false;
	if ((request->sharing == GP_SHARING_EXCLUSIVE || partition->exclusive) &&
	    !can_be_exclusive(partition, node, request, room))
		return false;
	return memory_per_node(request, partition) <= node->memory &&
	       limited_memory(request, partition, room) <= partition->max_memory_per_node &&
	       !exceeds_memory_limit(request, partition, room) && has_other_gres(request, node);
}

static bool needs_task_per_core(const struct gp_request *request,
				const struct gp_partition *partition,
				const struct gp_hardware *node, const struct gp_room *room)
{
	if (request->overcommit) {
		const uint64_t gpus = MAX(request->total_gpus, request->gpus_per_node);
		const uint64_t by_gpus = gpus * room->cpus_per_gpu / room->cpus_per_task;

		return ignores_overcommit(request, partition) &&
		       request->tasks > MIN(room->tasks, by_gpus ? by_gpus : UINT32_MAX);
	}
	if (!GP_SLURM_UNDERCOUNTS_CORES || tasks_per_core(request, partition))
		return false;
	if (request->threads_per_core)
		return request->threads_per_core == 1 && node->cpus_per_core > 1 &&
		       room->cpus_per_gpu;
	return room->cpus_per_task > 1 && room->cpus_per_task % node->cpus_per_core;
}

struct gp_room gp_room(const struct gp_request *request, const struct gp_partition *partition,
		       const struct gp_hardware *node)
{
	struct gp_room room = {0};

	if (!partition)
		partition = &unlimited;
	if (request->by_gpus_alone) {
		room.cpus_per_task = 1;
		room.cpus = room.tasks = UINT16_MAX;
		room.gpus = count_gpus(request, node, &room);
		room.suits = gp_has_gpus_for(request, node);
		return room;
	}
	apply_defaults(request, partition, &room);
	room.cpus_per_node = least_cpus(request, partition, &room);
	room.cpus = count_cpus(request, partition, node, &room, tasks_per_core(request, partition));
	room.countable_cpus =
		room.cpus_per_gpu ? count_cpus(request, partition, node, &room, 0) : room.cpus;
	room.tasks = count_tasks(request, partition, node, &room);
	room.gpus = count_gpus(request, node, &room);
	room.suits = suits(request, partition, node, &room);
	room.needs_task_per_core = needs_task_per_core(request, partition, node, &room);
	if (!partition->counts_memory)
		room.memory_per_cpu = 0;
	return room;
}
