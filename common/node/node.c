#include "common/node/node.h"

#include "common/topology/port_kinds.h"
#include "common/topology/rails.h"

void gp_node_choose_rails(struct gp_node *node)
{
	const struct gp_rail_rules rules = {
		.listed = node->listed_rails,
		.link_layer = node->profile.link_layer,
		.farthest = node->profile.farthest_rail,
	};

	if (node->source == GP_NODE_XML)
		gp_ports_infer_kinds(&node->ports);
	gp_rails_choose(&node->machine, &rules, &node->ports);
	gp_rails_share(&node->machine, &node->ports);
}
