/* Rails that the node should have, and has not. That explains other symptoms too. */
#ifndef GPUPOD_HEALTH_MISSING_RAILS_H
#define GPUPOD_HEALTH_MISSING_RAILS_H

#include "common/health/findings.h"
#include "common/health/scope.h"

/* Those in service. */
unsigned gp_rail_count(const struct gp_ports *ports);

/* Whether the site has taken the network function out of service, and it has no port. */
bool gp_is_unbound_on_purpose(const struct gp_node *node, const struct gp_pci_device *nic);

/* Whether the site has taken a rail out of service, be it there or not. */
bool gp_lacks_rails_on_purpose(const struct gp_node *node);

/* Adds a finding for each, unless they are known to be those of GPUs outside the scope. */
bool gp_find_missing_rails(const struct gp_scope *scope, struct gp_findings *findings);

/* Whether any is missing, on the whole node. */
bool gp_rails_are_missing(const struct gp_scope *scope);

#endif
