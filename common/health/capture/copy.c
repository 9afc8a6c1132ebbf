#include "common/health/capture/copy.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/file.h"

#define MAX_FILE_BYTES (1 << 20)
#define MAX_LINKS 40 /* in one path, as in the kernel */

#define PCI "sys/bus/pci/devices/*/"
#define RDMA "sys/class/infiniband/*/"
#define NET "sys/class/net/*/"

static const struct source {
	const char *pattern;
	gp_line_filter *filter;
} sources[] = {
	{PCI "vendor", gp_keep_all},
	{PCI "device", gp_keep_all},
	{PCI "class", gp_keep_all},
	{PCI "*_link_speed", gp_keep_all},
	{PCI "*_link_width", gp_keep_all},
	{PCI "p2p", gp_keep_all},
	{PCI "iommu_group/type", gp_keep_all},
	{RDMA "device", gp_keep_all},
	{RDMA "parent", gp_keep_all},
	{RDMA "ports/*/*state", gp_keep_all},
	{RDMA "ports/*/rate", gp_keep_all},
	{RDMA "ports/*/link_layer", gp_keep_all},
	{RDMA "ports/*/gids/*", gp_keep_kind_of_gid},
	{RDMA "ports/*/gid_attrs/types/*", gp_keep_all},
	{RDMA "ports/*/gid_attrs/ndevs/*", gp_keep_all},
	{RDMA "tc/*/traffic_class", gp_keep_forced_class},
	{NET "device", gp_keep_all},
	{NET "lower_*", gp_keep_all},
	{NET "mtu", gp_keep_all},
	{NET "operstate", gp_keep_all},
	{NET "speed", gp_keep_all},
	{"sys/class/dmi/id/sys_vendor", gp_keep_all},
	{"sys/class/dmi/id/product_name", gp_keep_all},
	{"sys/kernel/iommu_groups", gp_keep_all},
	{"sys/kernel/mm/memory_peers/*/version", gp_keep_all},
	{"sys/module/*_peermem/version", gp_keep_all},
	{"proc/cmdline", gp_keep_iommu_options},
	{"proc/driver", gp_keep_all},
	{"proc/driver/nvidia/version", gp_keep_driver_version},
	{"proc/driver/nvidia/gpus", gp_keep_all},
	{"proc/driver/nvidia/gpus/*", gp_keep_all},
	{"proc/driver/nvidia/gpus/*/information", gp_keep_gpu_information},
	{"proc/driver/nvidia-fs/version", gp_keep_all},
	{"proc/driver/nvidia-nvswitch/devices/*", gp_keep_all},
	{"etc/nccl.conf", gp_keep_nccl_settings},
};

/* A path from the root that has no links in it. The root itself is ".". */
struct place {
	char path[PATH_MAX];
};

struct copy {
	const struct gp_root *root;
	gp_line_filter *filter;
	struct gp_folder *folder;
};

/* However the original is written, the copy is relative and stays inside the capture. */
static void copy_link(const struct copy *copy, const struct place *link, const struct place *target)
{
	struct gp_text relative = {0};

	for (const char *slash = strchr(link->path + 2, '/'); slash; slash = strchr(slash + 1, '/'))
		gp_text_add(&relative, "../");
	gp_text_add(&relative, "%s", target->path + (target->path[1] ? 2 : 0));
	gp_folder_link(copy->folder, link->path, gp_text_string(&relative));
	gp_text_free(&relative);
}

/* Moves to the entry `name`, or to where it leads if it is a link, which is then copied. */
// NOLINTNEXTLINE(misc-no-recursion): `links_left` bounds it.
static bool enter(const struct copy *copy, struct place *place, const char *name, int *links_left)
{
	char *const last = strrchr(place->path, '/');
	char target[PATH_MAX];
	struct place entry;

	if (strcmp(name, "..") == 0 && last)
		*last = '\0';
	if (strcmp(name, "..") == 0 || strcmp(name, ".") == 0 || !*name)
		return true;
	if ((size_t)snprintf(entry.path, PATH_MAX, "%s/%s", place->path, name) >= PATH_MAX)
		return false;
	if (!gp_root_link(copy->root, target, sizeof(target), "%s", entry.path)) {
		*place = entry;
		return errno != ENOENT;
	}
	if (target[0] == '/')
		*place = (struct place){"."};
	for (char *rest = target; rest;) {
		if (*links_left == 0)
			return false;
		*links_left -= rest == target;
		if (!enter(copy, place, strsep(&rest, "/"), links_left))
			return false;
	}
	copy_link(copy, &entry, place);
	return true;
}

static void copy_file(const struct copy *copy, const struct place *place)
{
	struct gp_text text = {0};
	struct gpupod_error ignored;
	const bool read =
		gp_file_read(copy->root->fd, place->path, MAX_FILE_BYTES, &text, &ignored);
	const int cause = errno;

	if (!read || strlen(gp_text_string(&text)) != text.length)
		gp_text_free(&text);
	if (cause == EISDIR) {
		gp_folder_mkdir(copy->folder, place->path);
	} else if (cause != EINVAL) { /* which is how sysfs says that an entry is unused */
		gp_filter_lines(&text, copy->filter);
		gp_folder_text(copy->folder, place->path, &text);
	}
}

static void copy_below(const struct copy *copy, const struct place *place, const char *pattern);

// NOLINTNEXTLINE(misc-no-recursion): the pattern's depth bounds it.
static void copy_entry(const struct copy *copy, struct place place, const char *name,
		       const char *rest_of_pattern)
{
	int links_left = MAX_LINKS;

	if (!enter(copy, &place, name, &links_left))
		return;
	if (*rest_of_pattern)
		copy_below(copy, &place, rest_of_pattern + 1);
	else
		copy_file(copy, &place);
}

// NOLINTNEXTLINE(misc-no-recursion): the pattern's depth bounds it.
static void copy_below(const struct copy *copy, const struct place *place, const char *pattern)
{
	const char *const rest = strchrnul(pattern, '/');
	char part[NAME_MAX + 1];
	struct gp_listing entries;

	snprintf(part, sizeof(part), "%.*s", (int)(rest - pattern), pattern);
	if (!strchr(part, '*')) {
		copy_entry(copy, *place, part, rest);
		return;
	}
	if (gp_root_list(copy->root, &entries, "%s", place->path))
		gp_folder_mkdir(copy->folder, place->path);
	for (size_t i = 0; i < entries.count; i++) {
		if (fnmatch(part, gp_listing_name(&entries, i), 0) == 0)
			copy_entry(copy, *place, gp_listing_name(&entries, i), rest);
	}
	gp_listing_free(&entries);
}

void gp_capture_matching(const struct gp_root *root, const char *pattern, gp_line_filter *filter,
			 struct gp_folder *folder)
{
	copy_below(&(struct copy){root, filter, folder}, &(struct place){"."}, pattern);
}

void gp_capture_files(const struct gp_root *root, struct gp_folder *folder)
{
	for (size_t i = 0; i < GP_LENGTH(sources); i++)
		gp_capture_matching(root, sources[i].pattern, sources[i].filter, folder);
}
