/* The part of a capture that is copied from the node's own files. */
#ifndef GPUPOD_CAPTURE_COPY_H
#define GPUPOD_CAPTURE_COPY_H

#include "common/node/capture/filters.h"
#include "common/node/capture/folder.h"
#include "common/os/child.h"

#define GP_ANY_PCI_DEVICE "sys/bus/pci/devices/*/"
#define GP_ANY_RDMA_DEVICE "sys/class/infiniband/*/"
#define GP_ANY_NETDEV "sys/class/net/*/"

/* A list of them ends with one that has no path. */
struct gp_capture_pattern {
	const char *path; /* its parts may be shell patterns */
	gp_line_filter *filter;
};

/*
 * Copies what matches `patterns`, which may be NULL, with the links that lead there. Of a folder it
 * copies only that it exists. Each file is a stage of `child`. One that cannot be read becomes an
 * empty one, which replays as unknown.
 */
void gp_capture_copy(struct gp_child *child, const struct gp_root *root,
		     const struct gp_capture_pattern patterns[], struct gp_folder *folder);

#endif
