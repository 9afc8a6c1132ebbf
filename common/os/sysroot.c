#include "common/os/sysroot.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"

struct path {
	char text[PATH_MAX];
};

static bool fail_with(int cause)
{
	errno = cause;
	return false;
}

GP_PRINTF(3, 0)
static bool format_path(const struct gp_root *root, struct path *path, const char *format,
			va_list arguments)
{
	if (root->fd < 0)
		return fail_with(ENOENT);
	return (size_t)vsnprintf(path->text, sizeof(path->text), format, arguments) <
		       sizeof(path->text) ||
	       fail_with(ENAMETOOLONG);
}

/* Declares `path` from the variadic arguments, or returns `failure` from the caller. */
#define PATH_OR_RETURN(failure)                                                                    \
	struct path path;                                                                          \
	va_list arguments;                                                                         \
	va_start(arguments, format);                                                               \
	const bool formatted = format_path(root, &path, format, arguments);                        \
	va_end(arguments);                                                                         \
	if (!formatted)                                                                            \
	return (failure)

static int open_path(const struct gp_root *root, const struct path *path)
{
	return openat(root->fd, path->text, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

bool gp_root_open(struct gp_root *root, const char *path, struct gpupod_error *error)
{
	root->fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return root->fd >= 0 || gp_fail(error, "%s: %s", path, strerror(errno));
}

void gp_root_close(struct gp_root *root)
{
	if (root->fd >= 0)
		close(root->fd);
	root->fd = -1;
}

bool gp_root_descend(const struct gp_root *root, struct gp_root *folder, const char *format, ...)
{
	PATH_OR_RETURN(false);
	folder->fd = openat(root->fd, path.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return folder->fd >= 0;
}

int gp_root_open_file(const struct gp_root *root, const char *format, ...)
{
	PATH_OR_RETURN(-1);
	return open_path(root, &path);
}

bool gp_root_read(const struct gp_root *root, char *buffer, size_t size, const char *format, ...)
{
	PATH_OR_RETURN(false);

	const int fd = open_path(root, &path);
	if (fd < 0)
		return false;

	/* The kernel hands over a short attribute in one read. */
	ssize_t length = TEMP_FAILURE_RETRY(read(fd, buffer, size));
	const int cause = length < 0 ? errno : EOVERFLOW;
	close(fd);
	if (length < 0 || (size_t)length == size)
		return fail_with(cause);
	if (memchr(buffer, '\0', (size_t)length))
		return fail_with(EILSEQ);
	while (length > 0 && isspace((unsigned char)buffer[length - 1]))
		length--;
	buffer[length] = '\0';
	return true;
}

bool gp_root_read_all(const struct gp_root *root, const char *path, size_t limit,
		      struct gp_text *contents, struct gpupod_error *error)
{
	if (root->fd < 0)
		return gp_fail(error, "%s: %s", path, strerror(ENOENT)) || fail_with(ENOENT);
	if (gp_file_read(root->fd, path + strspn(path, "/"), limit, contents, error))
		return true;

	const int cause = errno;
	return gp_fail(error, "/%s", error->message) || fail_with(cause);
}

bool gp_root_link(const struct gp_root *root, char *buffer, size_t size, const char *format, ...)
{
	PATH_OR_RETURN(false);

	const ssize_t length = readlinkat(root->fd, path.text, buffer, size);
	if (length < 0)
		return false;
	if ((size_t)length == size)
		return fail_with(EOVERFLOW);
	buffer[length] = '\0';
	return true;
}

bool gp_root_access(const struct gp_root *root, int mode, const char *format, ...)
{
	PATH_OR_RETURN(false);
	return faccessat(root->fd, path.text, mode, 0) == 0;
}

static int is_shown(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

bool gp_root_list(const struct gp_root *root, struct gp_listing *listing, const char *format, ...)
{
	*listing = (struct gp_listing){0};
	PATH_OR_RETURN(false);

	const int count = scandirat(root->fd, path.text, &listing->entries, is_shown, versionsort);
	listing->count = count > 0 ? (size_t)count : 0;
	return count >= 0;
}

const char *gp_listing_name(const struct gp_listing *listing, size_t index)
{
	return listing->entries[index]->d_name;
}

void gp_listing_free(struct gp_listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		free(listing->entries[i]);
	free(listing->entries);
	*listing = (struct gp_listing){0};
}
