#include "common/launch/handles.h"

#include <stdlib.h>

void *gp_handle_new(size_t size, struct gpupod_error *error)
{
	void *const handle = calloc(1, size);

	if (!handle)
		gp_fail_memory(error);
	return handle;
}

bool gp_node_can_be_checked(const struct gpupod_node *node, struct gpupod_error *error)
{
	if (node->hardware->source == GP_NODE_XML)
		return gp_fail(error, "%s is only another machine's layout; this needs a capture",
			       node->config->keys.node.topology);
	return node->hardware->source == GP_NODE_LIVE ||
	       gp_recording_is_supported(node->hardware, error);
}

struct gp_scope gp_step_scope(const struct gpupod_step *step)
{
	const unsigned given = step->counts[GPUPOD_GPUS_ON_NODE];

	return (struct gp_scope){
		.config = &step->config->keys,
		.node = step->node,
		.user = &step->user,
		.gpus = step->gpus,
		.multi_gpu = (given ? given : gp_mask_count(step->gpus)) > 1,
		.has_unseen_gpus = given > gp_mask_count(step->gpus),
		/* Steps of one node each may still talk to one another, so the job counts. */
		.multi_node = step->counts[GPUPOD_JOB_NODES] > 1 ||
			      step->counts[GPUPOD_JOB_COMPONENTS] > 1,
		.at_launch = true,
		.only_cuda = step->checks == GPUPOD_CUDA_CHECKS,
	};
}
