/* The rails' error counters: now, and in the samples that root's earlier readings have kept. */
#ifndef GPUPOD_HEALTH_COUNTERS_H
#define GPUPOD_HEALTH_COUNTERS_H

#include "common/health/facts.h"

#define GP_COUNTER_COUNT 11
#define GP_SAMPLE_COUNT 2

/* Root takes a new sample when the newer one is this old, so a rise shows for at least as long. */
#define GP_SAMPLE_PERIOD_S 1800

/* Each threshold is the least that counts, or 0 if none does. */
struct gp_counter {
	const char *folder; /* from the port's */
	const char *name;
	uint16_t ceiling;       /* at which it stops; 0 for a wide one */
	unsigned warning_total; /* where no rise can be seen */
	unsigned warning_rise;  /* in an hour */
	unsigned failing_rise;
};

extern const struct gp_counter gp_counters[GP_COUNTER_COUNT];

#define GP_LINK_DOWNED 0 /* its place there */

/* A rise as the thresholds count it: for each whole hour, or else in all. */
static inline uint64_t gp_hourly_rise(uint64_t rise, uint64_t span_s)
{
	return span_s < 3600 ? rise : rise / (span_s / 3600);
}

struct gp_counts {
	gp_mask known; /* of gp_counters */
	uint64_t values[GP_COUNTER_COUNT];
};

struct gp_sample {
	unsigned age_s;
	struct gp_counts counts;
};

struct gp_port_counters {
	bool has_folder;
	gp_mask unreadable;
	struct gp_counts now;
	struct gp_sample earlier[GP_SAMPLE_COUNT]; /* from this boot, while the port was active */
};

/* Fills all but `earlier`. */
void gp_counters_read(const struct gp_root *port_folder, struct gp_port_counters *counters);

/* Its result has an element for each port, filled for active rails. No launch reads it. */
extern const struct gp_reading gp_counters_reading;

static inline const struct gp_port_counters *gp_counter_facts(const struct gp_facts *facts)
{
	return gp_facts_get(facts, &gp_counters_reading);
}

#endif
