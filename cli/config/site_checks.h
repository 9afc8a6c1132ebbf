/* Settings under which a job could still split a pod node, or be harmed. */
#ifndef GPUPOD_CONFIG_SITE_CHECKS_H
#define GPUPOD_CONFIG_SITE_CHECKS_H

#include "cli/config/mismatch.h"
#include "cluster/site.h"

/* It asks the name service about the exempt users and groups. */
void gp_check_site(const struct gp_site *site, struct gp_mismatches *found);

#endif
