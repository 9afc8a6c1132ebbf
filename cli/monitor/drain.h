/* Drains the node for a fault, and brings it back. docs/monitor.md has the rules. */
#ifndef GPUPOD_MONITOR_DRAIN_H
#define GPUPOD_MONITOR_DRAIN_H

#include "cli/monitor/record.h"
#include "cli/monitor/run.h"

/*
 * Adds a line to `log` for what it did, or left undone. It sets `standing` even if it fails, to the
 * last that is known. Forks.
 */
bool gp_drain_or_resume(const struct gp_run *run, const struct gp_results *results,
			enum gp_standing *standing, struct gp_text *log,
			struct gpupod_error *error);

#endif
