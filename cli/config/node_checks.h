/* Where a pod's nodes differ from each other, or from what its keys restate. */
#ifndef GPUPOD_CONFIG_NODE_CHECKS_H
#define GPUPOD_CONFIG_NODE_CHECKS_H

#include "cli/config/mismatch.h"
#include "cluster/site.h"

void gp_check_pod(const struct gp_site *site, const struct gp_pod *pod,
		  struct gp_mismatches *found);

#endif
