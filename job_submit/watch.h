/*
 * Keeps the site up to date, so that no hook waits. The file, Slurm and the name service each have
 * a thread, as any of them can stall. A part that cannot be had afresh stays as it was.
 */
#ifndef GPUPOD_WATCH_H
#define GPUPOD_WATCH_H

#include "cluster/site.h"
#include "job_submit/retry.h"

struct gp_watch;

/* What a hook sees, from gp_watch_enter() to gp_watch_leave(). */
struct gp_view {
	const struct gp_site *site;
	struct gpupod_error
		bad_file; /* set while no good one has been read; the defaults stand in */
	struct gpupod_error no_snapshot; /* why the last refresh failed, if it did */
	struct gp_refreshes refreshes;
	struct gp_retries retries;
	bool refresh_wanted; /* a hook sets it */
};

/* Reads the file, and starts the threads. Returns NULL, and logs why, if that cannot be done. */
struct gp_watch *gp_watch_start(void);

/* Does not wait: a thread may be in an RPC that the caller's locks hold up. The last one frees all.
 */
void gp_watch_stop(struct gp_watch *watch);

/* Hooks take turns, as a decision takes microseconds. */
struct gp_view *gp_watch_enter(struct gp_watch *watch);
void gp_watch_leave(struct gp_watch *watch);

#endif
