/* The one replaceable root through which /sys, /proc and /dev are read. */
#ifndef GPUPOD_SYSROOT_H
#define GPUPOD_SYSROOT_H

#include <stddef.h>

#include "common/base/error.h"
#include "common/base/text.h"

/*
 * An open directory, so it still shows the host after a container plugin has changed the mounts.
 * `fd` is -1 where there is no tree, as for a bare XML file: everything is then absent.
 *
 * Paths are printf formats relative to the root, such as "sys/class/net/%s/mtu". Functions that
 * fail set errno, where ENOENT means absent and anything else unreadable.
 */
struct gp_root {
	int fd;
};

/* `path` is "/" for the running system. */
bool gp_root_open(struct gp_root *root, const char *path, struct gpupod_error *error);
void gp_root_close(struct gp_root *root);

/* Opens a folder as a root of its own, so that its many files are not each sought from the top. */
bool gp_root_descend(const struct gp_root *root, struct gp_root *folder, const char *format, ...)
	GP_PRINTF(3, 4);

/* Opens a file for reading, without blocking. Returns its descriptor, or -1. */
int gp_root_open_file(const struct gp_root *root, const char *format, ...) GP_PRINTF(2, 3);

/* Reads a short text file without its trailing blanks. One that does not fit is a failure. */
bool gp_root_read(const struct gp_root *root, char *buffer, size_t size, const char *format, ...)
	GP_PRINTF(4, 5);

/* As gp_file_read(), for a path as the node itself would write it, such as "/etc/nccl.conf". */
bool gp_root_read_all(const struct gp_root *root, const char *path, size_t limit,
		      struct gp_text *contents, struct gpupod_error *error);

/* Reads the target of a symbolic link. */
bool gp_root_link(const struct gp_root *root, char *buffer, size_t size, const char *format, ...)
	GP_PRINTF(4, 5);

/* As access(2), which honours a device cgroup without opening the device. */
bool gp_root_access(const struct gp_root *root, int mode, const char *format, ...) GP_PRINTF(3, 4);

/* The entries of a directory but those that start with a dot, with mlx5_2 before mlx5_10. */
struct gp_listing {
	struct dirent **entries;
	size_t count;
};

/* On failure the listing is empty. Either way it may be passed to gp_listing_free(). */
bool gp_root_list(const struct gp_root *root, struct gp_listing *listing, const char *format, ...)
	GP_PRINTF(3, 4);
const char *gp_listing_name(const struct gp_listing *listing, size_t index);
void gp_listing_free(struct gp_listing *listing);

#endif
