/* The file for node_exporter's textfile collector. docs/monitor.md lists the metrics. */
#ifndef GPUPOD_MONITOR_METRICS_H
#define GPUPOD_MONITOR_METRICS_H

#include "cli/monitor/record.h"
#include "cli/monitor/run.h"

struct gp_metrics {
	const struct gp_results *results;
	enum gp_standing standing;
	bool has_trouble; /* the run could not do all of its work */
};

/* Does nothing unless the site has set `metrics_file`. Forks. */
bool gp_metrics_write(const struct gp_run *run, const struct gp_metrics *metrics,
		      struct gpupod_error *error);

#endif
