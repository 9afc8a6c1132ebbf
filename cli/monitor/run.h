/* One run of the monitor: its settings, its time and its log. */
#ifndef GPUPOD_MONITOR_RUN_H
#define GPUPOD_MONITOR_RUN_H

#include "cli/monitor/slurmd.h"
#include "common/launch/handles.h"

/* Each part's deadline, from the start, so that one which hangs leaves time for the later ones. */
enum gp_deadline {
	GP_NVML_MS = 18000,
	GP_CHECKS_MS = 22000,
	GP_DRAINING_MS = 26000,
	GP_METRICS_MS = 27500,
	GP_LOGGING_MS = 28500,
};

struct gp_run {
	uint64_t start_ms;
	bool after_stopped_launch;
	struct gp_slurmd slurmd;
	struct gpupod_config *config;
};

/* The time left until then, from 1 ms to `most_ms`. */
unsigned gp_run_time_left(const struct gp_run *run, enum gp_deadline deadline, unsigned most_ms);

/* Writes lines, each ended by a newline, to standard error and to where slurmd logs. Forks. */
void gp_run_log(const struct gp_run *run, const char *lines);

#endif
