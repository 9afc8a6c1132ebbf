/* Picks a job's lines out of the history's files. Memory grows only with the lines that it picks.
 */
#ifndef GPUPOD_HISTORY_SCAN_H
#define GPUPOD_HISTORY_SCAN_H

#include "cli/history/entry.h"
#include "cli/history/query.h"

struct gp_entries {
	struct gp_entry *items;
	size_t count;
};

struct gp_texts {
	const char **items;
	size_t count;
};

/* Lines that were passed over for one reason. */
struct gp_passed_lines {
	size_t count;
	const char *first; /* "FILE:LINE" */
};

/* Starts as {0}, but for the first two. */
struct gp_scan {
	struct gp_query query;
	bool keeps_json;

	struct gp_entries entries;
	size_t files_read;
	struct gp_texts unread; /* "FILE: why" */
	struct gp_passed_lines torn;
	struct gp_passed_lines torn_of_others;
	struct gp_passed_lines later;
	struct gp_passed_lines surplus;
};

/* Reads a plain or gzipped file to its end, and closes it. */
void gp_scan_file(struct gp_scan *scan, int fd, const char *name);

void gp_scan_note_unread(struct gp_scan *scan, const char *name, const char *why);

/* What the report lacks, in a few sentences. */
struct gp_texts gp_scan_notes(const struct gp_scan *scan);

#endif
