/* The first half of choosing rails: which ports belong to the GPUs' fabric at all. */
#ifndef GPUPOD_RAILS_ELIGIBLE_H
#define GPUPOD_RAILS_ELIGIBLE_H

#include "common/topology/rails.h"

/* Says of each port whether its kind lets it be a rail on this node. */
void gp_rails_admit_kinds(const struct gp_machine *machine, const struct gp_ports *ports,
			  bool eligible[GP_MAX_PORTS]);

/* Takes out the ports of other link layers, and the cards that are there for other traffic. */
void gp_rails_keep_fabric(const struct gp_machine *machine, const struct gp_rail_rules *rules,
			  const struct gp_ports *ports, bool eligible[GP_MAX_PORTS]);

#endif
