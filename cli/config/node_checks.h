/* What can be wrong with one node, beside one pod of gpupod.conf. */
#ifndef GPUPOD_CONFIG_NODE_CHECKS_H
#define GPUPOD_CONFIG_NODE_CHECKS_H

#include "cli/config/mismatch.h"
#include "job_submit/hosts.h"

struct gp_comparison {
	const struct gp_cluster *cluster;
	const struct gp_pod *pod;
	struct gp_hosts listed; /* in the pod's `nodes` */
	struct gp_mismatches *found;
};

struct gp_node_check {
	const char *id;
	enum gp_severity severity;
	bool members_only;
	bool (*test)(const struct gp_comparison *comparison, const struct gp_cluster_node *node,
		     struct gp_error *wrong);
	const char *fix;
};

/* Ends with one that has no id. */
extern const struct gp_node_check gp_node_checks[];

/* Whether the cluster's node `index` fails the check. `wrong` then says how. */
bool gp_node_fails(const struct gp_comparison *comparison, const struct gp_node_check *check,
		   size_t index, struct gp_error *wrong);

#endif
