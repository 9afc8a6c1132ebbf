/* How many nodes gpupod has drained in each of a node's pods, against `drain_limit`. */
#ifndef GPUPOD_MONITOR_PODS_H
#define GPUPOD_MONITOR_PODS_H

#include "cluster/slurm_abi.h"
#include "common/config/config.h"

struct gp_quota {
	const char *pod;
	unsigned size;
	unsigned limit;
};

enum gp_rivals {
	GP_ALL_DRAINS,
	GP_EARLIER_DRAINS, /* than the node's own: by the controller's second, and then by name */
};

/*
 * Whether one of the node's pods has reached its limit with the `rivals` among its other nodes.
 * If so, `full` describes that pod.
 */
bool gp_is_over_limit(const node_info_t *node, const node_info_msg_t *cluster,
		      const struct gp_config *policy, struct gp_share limit, enum gp_rivals rivals,
		      struct gp_quota *full);

#endif
