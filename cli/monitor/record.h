/* What the monitor remembers between runs, in slurmd's spool folder. */
#ifndef GPUPOD_MONITOR_RECORD_H
#define GPUPOD_MONITOR_RECORD_H

#include "cli/monitor/faults.h"
#include "cli/monitor/slurmd.h"

enum gp_standing {
	GP_NOT_DRAINED, /* or not by gpupod */
	GP_OVER_LIMIT,  /* it has a fault, and its pod can spare no more nodes */
	GP_DRAINED,
	GP_HELD, /* drained until an administrator resumes it */
};

/* {0} is that of a node which has never been drained. Times are Unix times. */
struct gp_record {
	enum gp_standing standing;   /* when the controller was last asked */
	char reason[GP_REASON_SIZE]; /* of our drain, once that is known to be within the limit */
	struct gp_faults faults;     /* since that drain */
	unsigned healthy_runs;
	int64_t drained_at;
	int64_t asked_in_vain_at; /* after a launch, without getting the node out of service */
};

/* Opens the file that runs lock, which no user can. Returns its descriptor, or -1. */
int gp_record_open_lock(const struct gp_slurmd *slurmd, struct gpupod_error *error);

/* A missing or damaged file gives {0}. */
void gp_record_load(const struct gp_slurmd *slurmd, struct gp_record *record);

/* It writes only if something has changed. */
bool gp_record_save(const struct gp_slurmd *slurmd, const struct gp_record *record,
		    struct gpupod_error *error);

#endif
