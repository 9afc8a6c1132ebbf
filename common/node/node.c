#include "common/node/node.h"

#include <sys/param.h>

#include "common/topology/port_kinds.h"
#include "common/topology/rails.h"

/* Gives a port the state and rate of the best of its model. */
static void take_for_sound(const struct gp_ports *ports, struct gp_port *port)
{
	for (const struct gp_port *other = ports->items; other < ports->items + ports->count;
	     other++) {
		if (other->state == GP_PORT_ACTIVE && other->link_layer == port->link_layer &&
		    gp_ports_share_model(other, port)) {
			port->state = GP_PORT_ACTIVE;
			port->rate_gbps = MAX(port->rate_gbps, other->rate_gbps);
		}
	}
}

/* What has become of a port that is out of service has no say in which ports are rails. */
static void choose(struct gp_node *node, const struct gp_rail_rules *rules)
{
	struct gp_ports assumed = node->ports;

	for (unsigned i = 0; i < assumed.count; i++) {
		if (assumed.items[i].is_out_of_service)
			take_for_sound(&node->ports, &assumed.items[i]);
	}
	gp_rails_choose(&node->machine, rules, &assumed);
	for (unsigned i = 0; i < assumed.count; i++)
		node->ports.items[i].role = assumed.items[i].role;
}

void gp_node_choose_rails(struct gp_node *node)
{
	const struct gp_rail_rules rules = {
		.listed = node->listed_rails,
		.link_layer = node->profile.link_layer,
		.farthest = node->profile.farthest_rail,
	};

	if (node->source == GP_NODE_XML)
		gp_ports_infer_kinds(&node->ports);
	choose(node, &rules);
	gp_rails_share(&node->machine, &node->ports);
}
