/* Rails that the node should have, and has not. That explains other symptoms too. */
#ifndef GPUPOD_HEALTH_MISSING_RAILS_H
#define GPUPOD_HEALTH_MISSING_RAILS_H

#include "common/health/findings.h"
#include "common/health/scope.h"

unsigned gp_rail_count(const struct gp_ports *ports);

/* Adds a finding for each, unless they are known to be those of GPUs outside the scope. */
bool gp_find_missing_rails(const struct gp_scope *scope, struct gp_findings *findings);

/* Whether any is missing, on the whole node. */
bool gp_rails_are_missing(const struct gp_scope *scope);

#endif
