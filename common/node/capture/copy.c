#include "common/node/capture/copy.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/hash.h"

#define MAX_FILE_BYTES (1 << 20)
#define MAX_LINKS 40 /* in one path, as in the kernel */

/* A path from the root that has no links in it. The root itself is ".". */
struct place {
	char path[PATH_MAX];
};

struct copy {
	struct gp_child *child;
	const struct gp_root *root;
	struct gp_folder *folder;
	const struct gp_capture_pattern *pattern;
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
	const struct gp_stage stage = {copy->pattern->path, gp_hash_string(0, place->path), 0};

	errno = ETIMEDOUT;
	const bool read =
		gp_child_stage(copy->child, stage, &ignored) &&
		gp_file_read(copy->root->fd, place->path, MAX_FILE_BYTES, &text, &ignored);
	const int cause = errno;

	if (!read || strlen(gp_text_string(&text)) != text.length)
		gp_text_free(&text);
	if (cause == EISDIR) {
		gp_folder_mkdir(copy->folder, place->path);
	} else if (cause != EINVAL) { /* which is how sysfs says that an entry is unused */
		gp_filter_lines(&text, copy->pattern->filter);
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

void gp_capture_copy(struct gp_child *child, const struct gp_root *root,
		     const struct gp_capture_pattern patterns[], struct gp_folder *folder)
{
	for (; patterns && patterns->path; patterns++)
		copy_below(&(struct copy){child, root, folder, patterns}, &(struct place){"."},
			   patterns->path);
}
