/* A plan as tables or JSON. */
#ifndef GPUPOD_CLI_PLAN_REPORT_H
#define GPUPOD_CLI_PLAN_REPORT_H

#include <gpupod.h>

bool gp_plan_report_print(const struct gpupod_node *node, const struct gpupod_step *step,
			  unsigned count, bool spans_nodes, bool as_json,
			  struct gpupod_error *error);

#endif
