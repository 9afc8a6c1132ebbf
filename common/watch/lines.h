/* What a step's user is told at its end. */
#ifndef GPUPOD_WATCH_LINES_H
#define GPUPOD_WATCH_LINES_H

#include "common/watch/changes.h"

struct gp_listener {
	gpupod_note_fn *note;
	void *context;
};

/*
 * Gives a line for each cause among the findings. A shell's counters cover its steps', so it does
 * not repeat what a step of its job has told on this node since it started.
 */
void gp_tell_faults(const struct gp_scope *scope, const struct gp_changes *changes,
		    const struct gpupod_ending *ending, const struct gp_listener *listener);

/* Gives a line for each rail and for the front end, with what it carried. */
void gp_tell_traffic(const struct gp_scope *scope, const struct gp_sample_of_links *rises,
		     const struct gp_listener *listener);

#endif
