/* Which ports are rails, and which GPU uses each. docs/placement.md gives the rules. */
#ifndef GPUPOD_RAILS_H
#define GPUPOD_RAILS_H

#include "common/topology/machine.h"
#include "common/topology/ports.h"

struct gp_rail_rules {
	const char *listed;            /* the rails by name; NULL to choose them */
	enum gp_link_layer link_layer; /* GP_LINK_UNKNOWN to choose it */
	enum gp_nearness farthest;
};

/* Whether an entry in a list of rails makes a rail of the port. */
bool gp_rail_is_named(const struct gp_port *port, struct gp_span name);

/* Sets each port's role. */
void gp_rails_choose(const struct gp_machine *machine, const struct gp_rail_rules *rules,
		     struct gp_ports *ports);

/*
 * Sets each rail's GPUs, and makes former rails of those that are out of service.
 * It shares them among all the node's GPUs, so jobs that share it get different rails.
 */
void gp_rails_share(const struct gp_machine *machine, struct gp_ports *ports);

/* Whether tasks may use the port: it is a rail, and active. */
bool gp_rail_is_usable(const struct gp_port *port);

/* Adds "mlx5_0:1,mlx5_1:1": the rails that `gpus` use, or all usable ones for GP_ALL_RAILS. */
#define GP_ALL_RAILS (~(gp_mask)0)
void gp_rails_describe(const struct gp_ports *ports, gp_mask gpus, struct gp_text *text);

#endif
