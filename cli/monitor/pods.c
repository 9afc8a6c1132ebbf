#include "cli/monitor/pods.h"

#include <sys/param.h>

#include "cli/monitor/faults.h"
#include "cluster/kinds.h"

#define DEFAULT_PERCENT 25

static bool is_drained_by_gpupod(const node_info_t *node)
{
	return node->node_state & NODE_STATE_DRAIN && node->reason &&
	       strncmp(node->reason, GP_REASON_PREFIX, strlen(GP_REASON_PREFIX)) == 0;
}

static bool is_earlier(const node_info_t *a, const node_info_t *b)
{
	return a->reason_time != b->reason_time ? a->reason_time < b->reason_time
						: strcmp(a->name, b->name) < 0;
}

bool gp_is_over_limit(const node_info_t *node, const node_info_msg_t *cluster,
		      const struct gp_config *policy, struct gp_share limit, enum gp_rivals rivals,
		      struct gp_quota *full)
{
	unsigned sizes[GP_MAX_PODS] = {0};
	unsigned drained[GP_MAX_PODS] = {0};

	for (size_t i = 0; i < cluster->record_count; i++) {
		const node_info_t *const other = &cluster->node_array[i];

		/* Slurm leaves a blank for a node that is yet to come, or deleted. */
		if (!other->name)
			continue;

		const bool counts = is_drained_by_gpupod(other) &&
				    strcmp(other->name, node->name) != 0 &&
				    (rivals == GP_ALL_DRAINS || is_earlier(other, node));
		const gp_mask pods = gp_pods_among(other->features, policy);
		gp_for_each_bit (pod, pods) {
			sizes[pod]++;
			drained[pod] += counts;
		}
	}

	const unsigned percent = limit.is_set ? limit.percent : DEFAULT_PERCENT;
	const gp_mask pods = gp_pods_among(node->features, policy);
	gp_for_each_bit (pod, pods) {
		*full = (struct gp_quota){policy->pods[pod].name, sizes[pod],
					  MAX(sizes[pod] * percent / 100, 1)};
		if (drained[pod] >= full->limit)
			return true;
	}
	return false;
}
