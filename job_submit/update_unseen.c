#include "job_submit/update_unseen.h"

#include "job_submit/split.h"

enum aspect {
	GPUS,
	NODE_COUNT,
	TASK_COUNT,
	PARTITION,
	CONSTRAINT,
	REQUIRED_NODES,
	EXCLUDED_NODES,
	CPU_RANGE,
	CPUS,
};

static const char *const aspect_names[] = {
	[GPUS] = "GPUs",
	[NODE_COUNT] = "node count",
	[TASK_COUNT] = "task count",
	[PARTITION] = "partition",
	[CONSTRAINT] = "constraint",
	[REQUIRED_NODES] = "required nodes",
	[EXCLUDED_NODES] = "excluded nodes",
	[CPU_RANGE] = "range of CPUs",
	[CPUS] = "CPUs",
};

/* Fewer nodes leave each one as full as it was. 0 ends a job that has been merged into another. */
static bool only_shrinks(const job_desc_msg_t *change)
{
	return (change->min_nodes <= 1 || change->min_nodes == NO_VAL) &&
	       (change->max_nodes == 1 || change->max_nodes == NO_VAL);
}

static gp_mask touched_aspects(const job_desc_msg_t *change)
{
	const bool touched[] = {
		/* Even new CPUs or memory per GPU have Slurm work out the job's GPUs afresh. */
		[GPUS] = change->tres_per_job || change->tres_per_node || change->tres_per_socket ||
			 change->tres_per_task || change->ntasks_per_tres != NO_VAL16 ||
			 change->sockets_per_node != NO_VAL16 || change->cpus_per_tres ||
			 change->mem_per_tres,
		[NODE_COUNT] = !only_shrinks(change),
		[TASK_COUNT] = change->num_tasks != NO_VAL || change->ntasks_per_node != NO_VAL16 ||
			       change->ntasks_per_socket != NO_VAL16,
		[PARTITION] = change->partition,
		[CONSTRAINT] = change->features || change->prefer,
		[REQUIRED_NODES] = change->req_nodes,
		[EXCLUDED_NODES] = change->exc_nodes,
		/* A maximum lets a later update fail half-way, over CPUs that Slurm derives. */
		[CPU_RANGE] = change->max_cpus != NO_VAL,
		[CPUS] = change->min_cpus != NO_VAL || change->pn_min_cpus != NO_VAL16 ||
			 change->cpus_per_task != NO_VAL16,
	};
	gp_mask aspects = 0;

	for (unsigned i = 0; i < GP_LENGTH(touched); i++)
		aspects |= touched[i] ? gp_bit(i) : 0;
	return aspects;
}

const char *gp_update_touches(const job_desc_msg_t *change)
{
	const gp_mask aspects = touched_aspects(change);

	return aspects ? aspect_names[gp_mask_first(aspects)] : NULL;
}

static bool is_a_pods_feature(const char *features, const struct gp_site *site)
{
	gp_for_each_bit (index, site->all_pods) {
		if (site->pods[index].node_count && !strcmp(features, site->pods[index].name))
			return true;
	}
	return false;
}

/*
 * Slurm applies an update field by field, the GPUs last, and keeps what it has done when one
 * fails. These are the fields that can fail between the first that matters here and the GPUs.
 */
static bool can_fail_before_gpus(const job_desc_msg_t *change, const struct gp_site *site)
{
	const gp_mask sizes = gp_bit(NODE_COUNT) | gp_bit(TASK_COUNT);
	const bool resizes = touched_aspects(change) & sizes || change->min_nodes != NO_VAL ||
			     change->max_nodes != NO_VAL || change->cpus_per_tres;

#if GP_SLURM_SINCE(23, 2)
	if (change->job_size_str)
		return true;
#endif
	return (change->features && !is_a_pods_feature(change->features, site)) || change->prefer ||
	       change->req_nodes || change->exc_nodes || (change->partition && resizes) ||
	       change->num_tasks == 0 ||
	       touched_aspects(change) & (gp_bit(CPUS) | gp_bit(CPU_RANGE)) ||
	       change->time_limit != NO_VAL || change->time_min != NO_VAL || change->end_time ||
	       change->deadline || change->priority != NO_VAL || change->nice != NO_VAL ||
	       change->pn_min_memory != NO_VAL64 || change->shared != NO_VAL16 ||
	       change->contiguous != NO_VAL16 || change->core_spec != NO_VAL16 ||
	       change->cluster_features || change->clusters;
}

/* Whether a job on two nodes could split one, given those of its fields. NULL leaves each open. */
static bool leaves_risk(char *partition, char *excluded, char *gpus_per_node,
			const struct gp_site *site, gp_mask pods)
{
	job_desc_msg_t job;
	struct gp_request request;

	slurm_init_job_desc_msg(&job);
	job.min_nodes = 2;
	job.tres_per_job = GP_GRES_PREFIX "gpu:2";
	job.partition = gp_list_is_empty(partition) ? "*" : partition;
	job.exc_nodes = excluded;
	job.tres_per_node = gpus_per_node;

	const bool risk = !gp_request_read(&job, site, &request) || request.gpus.malformed.fault ||
			  gp_excludes_any(gp_nodes_at_risk(&request, pods));
	gp_request_free(&request);
	return risk;
}

const char *gp_update_danger(const job_desc_msg_t *change, const struct gp_site *site, gp_mask pods)
{
	/* Every job that CPUs could spread over a pod has been held to one node. */
	gp_mask dangers = touched_aspects(change) & ~gp_bit(CPUS);

	if (dangers) {
		/* Slurm sets the exclusions first, and the partition before all but the node lists.
		 */
		if (change->exc_nodes && !leaves_risk(NULL, change->exc_nodes, NULL, site, pods))
			dangers = 0;
		if (change->partition && !leaves_risk(change->partition, NULL, NULL, site, pods))
			dangers &=
				gp_bit(EXCLUDED_NODES) | gp_bit(REQUIRED_NODES) | gp_bit(CPU_RANGE);
		if (change->tres_per_node &&
		    !leaves_risk(change->partition, NULL, change->tres_per_node, site, pods))
			dangers &= can_fail_before_gpus(change, site) ? ~gp_bit(GPUS) : 0;
	}
	return dangers ? aspect_names[gp_mask_first(dangers)] : NULL;
}
