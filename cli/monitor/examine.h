/* Runs the checks with the site's settings alone, and in a time that leaves some for the rest. */
#ifndef GPUPOD_MONITOR_EXAMINE_H
#define GPUPOD_MONITOR_EXAMINE_H

#include "cli/monitor/faults.h"
#include "cli/monitor/run.h"

/*
 * Fills `results`, whose items are for free(). On failure, each check has the result `unknown`.
 * Forks.
 */
bool gp_examine(const struct gp_run *run, struct gp_results *results, struct gpupod_error *error);

#endif
