/* The history: a line of JSON for each step, as docs/history.md describes it. */
#ifndef GPUPOD_WATCH_HISTORY_H
#define GPUPOD_WATCH_HISTORY_H

#include <time.h>

#include "common/watch/changes.h"
#include "common/watch/task_notes.h"

struct gp_step_record {
	const struct gp_scope *scope;
	const struct gpupod_ending *ending;
	struct timespec start;
	const char *variable_names; /* a list of those that may be recorded */
	const struct gp_task_notes *notes;
	const struct gp_changes *changes;
};

/* Adds the line, with its newline. */
void gp_history_describe(const struct gp_step_record *record, struct gp_text *line);

/*
 * Appends the line to the site's file, under a time limit. Its child stays in the caller's cgroups.
 * Forks.
 */
bool gp_history_append(const struct gp_step_record *record, struct gpupod_error *error);

#endif
