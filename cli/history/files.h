/* The files that a history's path stands for. */
#ifndef GPUPOD_HISTORY_FILES_H
#define GPUPOD_HISTORY_FILES_H

#include "cli/history/scan.h"

/*
 * Scans the file of every node for which %n may stand, and those that log rotation has made of
 * them. A folder stands for its files, and "-" for standard input.
 */
void gp_scan_path(struct gp_scan *scan, const char *path);

#endif
