#include "job_submit/update.h"

#include "job_submit/message.h"

enum aspect {
	GPUS,
	NODE_COUNT,
	TASK_COUNT,
	PARTITION,
	CONSTRAINT,
	REQUIRED_NODES,
	EXCLUDED_NODES,
};

static const char *const aspect_names[] = {
	[GPUS] = "GPUs",
	[NODE_COUNT] = "node count",
	[TASK_COUNT] = "task count",
	[PARTITION] = "partition",
	[CONSTRAINT] = "constraint",
	[REQUIRED_NODES] = "required nodes",
	[EXCLUDED_NODES] = "excluded nodes",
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
	};
	gp_mask aspects = 0;

	for (unsigned i = 0; i < GP_LENGTH(touched); i++)
		aspects |= touched[i] ? gp_bit(i) : 0;
	return aspects;
}

/*
 * Slurm applies an update field by field, the GPUs last, and keeps what it has done when one
 * fails. These are the fields that can fail between the first that matters here and the GPUs.
 */
static bool can_fail_before_gpus(const job_desc_msg_t *change, const struct gp_request *request,
				 const struct gp_config *config)
{
	const unsigned pod = gp_mask_first(request->constraint.implied);
	const bool plain_feature = pod < config->pod_count && !request->constraint.padded &&
				   gp_span_equals(request->constraint.text, config->pods[pod].name);
	const bool resizes = change->min_nodes != NO_VAL || change->max_nodes != NO_VAL;

	return (change->features && !plain_feature) || change->prefer || change->req_nodes ||
	       change->exc_nodes || (change->partition && resizes) || request->node_counts ||
	       change->num_tasks == 0 || change->min_cpus != NO_VAL || change->max_cpus != NO_VAL ||
	       change->time_limit != NO_VAL || change->time_min != NO_VAL || change->end_time ||
	       change->deadline || change->priority != NO_VAL || change->nice != NO_VAL ||
	       change->pn_min_memory != NO_VAL64 || change->shared != NO_VAL16 ||
	       change->contiguous != NO_VAL16 || change->core_spec != NO_VAL16 ||
	       change->cluster_features || change->clusters;
}

/* Whether the GPUs per node that it names are all those of any pod node that could take them. */
static bool asks_for_whole_nodes(const struct gp_request *request, const struct gp_config *config)
{
	const gp_mask pods = request->of_type & request->in_any_partition;

	gp_for_each_bit (index, pods) {
		if (request->gpus.per_node < config->pods[index].gpus_per_node)
			return false;
	}
	return request->gpus.per_node && !request->gpus.malformed.fault;
}

const char *gp_update_danger(const job_desc_msg_t *change, const struct gp_policy *policy)
{
	gp_mask dangers = touched_aspects(change);
	struct gp_request request;

	if (dangers && policy) {
		gp_request_read(change, policy, &request);
		/* Slurm sets the exclusions first, and the partition before all but those. */
		if (!gp_request_pods_left(&request, policy, 1))
			dangers = 0;
		if (!request.in_any_partition)
			dangers &= gp_bit(EXCLUDED_NODES);
		if (asks_for_whole_nodes(&request, &policy->config))
			dangers &= can_fail_before_gpus(change, &request, &policy->config)
					   ? ~gp_bit(GPUS)
					   : 0;
	}
	return dangers ? aspect_names[gp_mask_first(dangers)] : NULL;
}

void gp_update_message(const char *danger, const struct gp_policy *policy, struct gp_text *text)
{
	gp_message_line(text, "This update changes the job's ");
	gp_text_add(text,
		    "%s, which could leave a multi-node job with part of a pod node (rule R10).",
		    danger);
	gp_message_line(text, "Cancel the job and submit it again.");
	if (policy && policy->config.pod_count == 1)
		gp_text_add(text,
			    " To resize it or change its partition, name all GPUs of a node in the "
			    "same update: Gres=gpu:%u, or gpu:%s:%u if the job gives the type.",
			    policy->config.pods->gpus_per_node, policy->config.pods->gpu_type,
			    policy->config.pods->gpus_per_node);
}
