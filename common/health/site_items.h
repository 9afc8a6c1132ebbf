/* The items of the site's lists of parts that are out of service. */
#ifndef GPUPOD_HEALTH_SITE_ITEMS_H
#define GPUPOD_HEALTH_SITE_ITEMS_H

#include "common/health/findings.h"
#include "common/health/scope.h"

/* Adds a finding for each part that is out of service, and a warning for each wrong item. */
void gp_judge_site_items(const struct gp_scope *scope, struct gp_findings *findings);

#endif
