#include "job_submit/request.h"

#include <string.h>
#include <sys/param.h>

/* Slurm marks what is unset with NO_VAL and INFINITE, the two highest values of each width. */
static uint32_t given16(uint16_t value)
{
	return value >= NO_VAL16 ? 0 : value;
}

static uint32_t given32(uint32_t value)
{
	return value >= NO_VAL ? 0 : value;
}

static uint32_t capped(uint64_t value)
{
	return (uint32_t)MIN(value, UINT32_MAX);
}

/* The GPU count in one TRES string: that of the last item, as Slurm skips counts of 0. */
static uint32_t read_gpu_count(const char *list, struct gp_gpu_request *gpus)
{
	uint32_t count = 0;

	for (struct gp_gres gres; list && gp_gres_next(&list, &gres);) {
		/* Any other GRES is Slurm's to judge. */
		if (gres.name.length && !gp_span_equals(gres.name, "gpu")) {
			gpus->other_gres = true;
			continue;
		}
		if (gres.fault && !gpus->malformed.fault)
			gpus->malformed = gres;
		if (gres.fault || gres.count == 0)
			continue;
		count = gres.count;
		if (gres.type.length == 0)
			continue;
		gpus->mixed_types |= gpus->type.length && !gp_gres_same_type(gpus->type, gres.type);
		gpus->type = gres.type;
	}
	return count;
}

/* Only some releases refuse it beside --gres=gpu. In the rest, the later of the two wins. */
static bool has_per_node_option(const job_desc_msg_t *job)
{
	static const char variable[] = "SLURM_GPUS_PER_NODE=";

	if (!GP_SLURM_SINCE(25, 5))
		return false;
	for (uint32_t i = 0; job->environment && i < job->env_size; i++) {
		if (job->environment[i] &&
		    !strncmp(job->environment[i], variable, strlen(variable)))
			return true;
	}
	return job->submit_line && strstr(job->submit_line, " --gpus-per-node");
}

static void read_gpus(const job_desc_msg_t *job, struct gp_gpu_request *gpus)
{
	*gpus = (struct gp_gpu_request){.type = {"", 0}};
	gpus->per_job = read_gpu_count(job->tres_per_job, gpus);
	gpus->per_node = read_gpu_count(job->tres_per_node, gpus);
	gpus->per_node_option = gpus->per_node && has_per_node_option(job);
	gpus->per_socket = read_gpu_count(job->tres_per_socket, gpus);
	gpus->per_task = read_gpu_count(job->tres_per_task, gpus);
}

static bool names_gpus(const struct gp_gpu_request *gpus)
{
	return gpus->per_job || gpus->per_node || gpus->per_socket || gpus->per_task;
}

static void read_nodes(const job_desc_msg_t *job, struct gp_request *request)
{
	const uint32_t listed = request->required.count;

	request->max_nodes = given32(job->max_nodes);
	request->min_nodes = MAX(given32(job->min_nodes), 1);
	/* A list that is longer than the maximum is one to choose from. */
	if (!request->max_nodes || listed <= request->max_nodes)
		request->min_nodes = MAX(request->min_nodes, listed);
	/* Slurm adds the nodes that lie between those listed. */
	request->required.opaque |= listed > 1 && given16(job->contiguous);
	request->heterogeneous = job->het_job_offset != NO_VAL;
#if GP_SLURM_SINCE(23, 2)
	request->node_counts = job->job_size_str;
#endif
}

/* sbatch derives the task count before it submits; slurmrestd leaves that to slurmctld. */
static uint32_t derived_tasks(const job_desc_msg_t *job, const struct gp_request *request)
{
	const uint64_t nodes = request->min_nodes;

	if (request->tasks_per_node)
		return capped(nodes * request->tasks_per_node);
	if (request->tasks_per_gpu && request->gpus.per_job)
		return capped((uint64_t)request->gpus.per_job * request->tasks_per_gpu);
	if (request->tasks_per_gpu)
		return capped((uint64_t)capped(nodes * MAX(request->gpus.per_node, 1)) *
			      request->tasks_per_gpu);
	if (!request->gpus.per_task)
		return 0;
	if (nodes == request->max_nodes && !given16(job->cpus_per_task))
		return request->min_nodes;
	return request->gpus.per_job / request->gpus.per_task;
}

static void read_tasks(const job_desc_msg_t *job, struct gp_request *request)
{
	struct gp_gpu_request unused = {0};

	request->tasks_per_node = given16(job->ntasks_per_node);
	request->tasks_per_socket = given16(job->ntasks_per_socket);
	request->tasks_per_gpu = given16(job->ntasks_per_tres);
	request->tasks = given32(job->num_tasks) ? job->num_tasks : derived_tasks(job, request);
	request->cpus_per_task = MAX(given16(job->cpus_per_task), 1);
	request->cpus_per_gpu = read_gpu_count(job->cpus_per_tres, &unused);
	request->cpus_per_node = given16(job->pn_min_cpus);
	request->cpus = given32(job->min_cpus);
	request->overcommit = job->overcommit != NO_VAL8 && job->overcommit;
	request->limits_threads = given16(job->threads_per_core) || given16(job->ntasks_per_core);
	request->tasks_take_whole_cores =
		GP_SLURM_LOSES_ODD_TASKS && !request->limits_threads && !request->overcommit;
}

static void count_gpus(const job_desc_msg_t *job, struct gp_request *request)
{
	const struct gp_gpu_request *const gpus = &request->gpus;
	const uint64_t sockets = MAX(given16(job->sockets_per_node), 1);

	request->gpus_per_node = gpus->per_node ? gpus->per_node : gpus->per_socket * sockets;
	if (gpus->per_task && request->tasks)
		request->total_gpus = (uint64_t)request->tasks * gpus->per_task;
	else if (request->tasks_per_gpu && !names_gpus(gpus))
		request->total_gpus = request->tasks / request->tasks_per_gpu;
	else
		request->total_gpus = gpus->per_job;
}

static void read_memory(const job_desc_msg_t *job, struct gp_request *request)
{
	struct gp_gpu_request unused = {0};
	const uint64_t memory = job->pn_min_memory >= NO_VAL64 ? 0 : job->pn_min_memory;

	request->memory_per_node = memory & MEM_PER_CPU ? 0 : capped(memory);
	request->memory_per_cpu = memory & MEM_PER_CPU ? capped(memory & ~MEM_PER_CPU) : 0;
	request->memory_per_gpu = read_gpu_count(job->mem_per_tres, &unused);
	request->sharing = job->shared == NO_VAL16          ? GP_SHARING_UNSET
			   : job->shared == JOB_SHARED_NONE ? GP_SHARING_EXCLUSIVE
							    : GP_SHARING_OTHER;
}

static void match_partitions(const struct gp_config *config, struct gp_request *request)
{
	const char *rest = request->partitions;

	request->in_any_partition = rest ? 0 : gp_all_pods(config);
	request->in_each_partition = rest ? gp_all_pods(config) : 0;
	for (struct gp_span partition; gp_list_next(&rest, &partition);) {
		gp_mask pods = 0;

		for (unsigned i = 0; i < config->pod_count; i++)
			pods |= gp_list_holds(config->pods[i].partitions, partition) ? gp_bit(i)
										     : 0;
		request->in_any_partition |= pods;
		request->in_each_partition &= pods;
	}
}

static bool asks_for(const job_desc_msg_t *job, const char *gres)
{
	return gp_gres_mentions(job->tres_per_node, gres) ||
	       gp_gres_mentions(job->tres_per_task, gres) ||
	       gp_gres_mentions(job->tres_per_job, gres) ||
	       gp_gres_mentions(job->tres_per_socket, gres);
}

static void match_gres(const job_desc_msg_t *job, const struct gp_config *config,
		       struct gp_request *request)
{
	const struct gp_span type = request->gpus.type;

	for (unsigned i = 0; i < config->pod_count; i++) {
		const struct gp_pod *const pod = &config->pods[i];
		const struct gp_span offered = {pod->gpu_type, strlen(pod->gpu_type)};

		if (!request->gpus.mixed_types &&
		    (!type.length || gp_gres_same_type(type, offered)))
			request->of_type |= gp_bit(i);
		if (pod->nic_gres && asks_for(job, pod->nic_gres))
			request->with_own_nics |= gp_bit(i);
	}
}

void gp_request_read(const job_desc_msg_t *job, const struct gp_policy *policy,
		     struct gp_request *request)
{
	const struct gp_config *const config = &policy->config;
	const char *const partitions = job->partition;

	*request = (struct gp_request){
		.partitions = partitions && partitions[strspn(partitions, ", \t\r\n")] ? partitions
										       : NULL,
		.reservation = job->reservation && *job->reservation,
	};
	gp_constraint_read(job->features, config, &request->constraint);
	gp_constraint_read(job->prefer, config, &request->prefer);
	gp_hosts_match(&policy->hosts, job->req_nodes, &request->required);
	gp_hosts_match(&policy->hosts, job->exc_nodes, &request->excluded);
	read_gpus(job, &request->gpus);
	read_nodes(job, request);
	read_tasks(job, request);
	count_gpus(job, request);
	read_memory(job, request);
	match_partitions(config, request);
	match_gres(job, config, request);
}

bool gp_job_asks_for_gpus(const job_desc_msg_t *job)
{
	struct gp_gpu_request gpus;

	read_gpus(job, &gpus);
	return names_gpus(&gpus) || gpus.malformed.fault || given16(job->ntasks_per_tres);
}

gp_mask gp_request_pods_left(const struct gp_request *request, const struct gp_policy *policy,
			     uint64_t count)
{
	gp_mask pods = 0;

	for (unsigned i = 0; i < policy->config.pod_count; i++) {
		const uint32_t excluded =
			request->excluded.pods & gp_bit(i) ? request->excluded.in_pod[i] : 0;

		if (excluded + count <= policy->nodes[i].count)
			pods |= gp_bit(i);
	}
	return pods;
}
