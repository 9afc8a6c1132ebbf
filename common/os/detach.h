/* For a child of a daemon, so that neither a job's end nor its signals concern it. */
#ifndef GPUPOD_DETACH_H
#define GPUPOD_DETACH_H

#include "common/os/sysroot.h"

/*
 * Takes that name, blocks signals, and leaves the process group. As root it also leaves any job's
 * cgroups, unless `root` is NULL.
 */
void gp_detach(const struct gp_root *root, const char *name);

/* Whoever waits for a pipe or socket of the parent's to close must not wait for this child. */
void gp_drop_streams(int kept);

/* For a child that is to lose its privileges, and so must hold nothing that they opened. */
void gp_close_all_but(const int kept[], size_t count);

#endif
