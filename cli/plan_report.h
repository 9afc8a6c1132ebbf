/* A plan as tables or JSON. */
#ifndef GPUPOD_CLI_PLAN_REPORT_H
#define GPUPOD_CLI_PLAN_REPORT_H

#include "common/launch/exports.h"

bool gp_plan_report_print(const struct gp_export_context *context, const struct gp_task tasks[],
			  unsigned count, bool as_json, struct gpupod_error *error);

#endif
