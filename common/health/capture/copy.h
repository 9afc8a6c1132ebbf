/* The part of a capture that is copied from the node's own files. */
#ifndef GPUPOD_CLI_CAPTURE_FILES_H
#define GPUPOD_CLI_CAPTURE_FILES_H

#include "common/health/capture/filters.h"
#include "common/health/capture/folder.h"
#include "common/os/sysroot.h"

/* Copies the files that gpupod reads, with the links that lead to them. */
void gp_capture_files(const struct gp_root *root, struct gp_folder *folder);

/*
 * Copies the paths that match `pattern`, whose parts may be shell patterns. Of a folder it copies
 * only that it exists. A file that cannot be read becomes an empty one, which replays as unknown.
 */
void gp_capture_matching(const struct gp_root *root, const char *pattern, gp_line_filter *filter,
			 struct gp_folder *folder);

#endif
