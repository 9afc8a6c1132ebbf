/* The nodes, rails and GPUs that differ from their peers in a step, by the rules of report.md. */
#ifndef GPUPOD_HISTORY_OUTLIERS_H
#define GPUPOD_HISTORY_OUTLIERS_H

#include "cli/history/remarks.h"

/* They are sorted. */
struct gp_remarks gp_find_outliers(const struct gp_job *job);

#endif
