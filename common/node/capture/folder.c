#include "common/node/capture/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/os/sysroot.h"

#define MAC_DIGITS 12
#define GUID_DIGITS 16

static bool succeeded(struct gp_folder *folder, bool success, const char *path)
{
	if (!success && !folder->failed)
		folder->failed = !gp_fail(&folder->error, "%s: %s", path, strerror(errno));
	return success;
}

/* Root must not write among files that another user can swap for links. */
static bool is_ours_and_empty(int fd)
{
	const struct gp_root root = {fd};
	struct gp_listing entries;
	struct stat status;
	const bool empty = gp_root_list(&root, &entries, ".") && entries.count == 0;

	gp_listing_free(&entries);
	return empty && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
	       !(status.st_mode & S_IWOTH);
}

bool gp_folder_create(struct gp_folder *folder, const char *path)
{
	const bool created = mkdir(path, 0755) == 0;

	*folder = (struct gp_folder){.fd = -1};
	if (!succeeded(folder, created || errno == EEXIST, path))
		return false;
	folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (!created && (folder->fd < 0 || !is_ours_and_empty(folder->fd)))
		return gp_fail(&folder->error, "%s exists, and is not an empty folder of yours",
			       path);
	return succeeded(folder, folder->fd >= 0, path);
}

void gp_folder_close(struct gp_folder *folder)
{
	if (folder->fd >= 0)
		close(folder->fd);
	gp_vars_free(&folder->aliases);
}

/* udev can name a device after its MAC address or GUID. Each such run of digits becomes a count. */
static void replace_addresses(struct gp_folder *folder, char *text)
{
	for (char *x = strchr(text, 'x'); x; x = strchr(x + 1, 'x')) {
		const size_t length = strspn(x + 1, "0123456789abcdef");
		char address[GUID_DIGITS + 1];
		char alias[GUID_DIGITS + 1];

		if (x == text || x[-1] == '0' || (length != MAC_DIGITS && length != GUID_DIGITS))
			continue;
		gp_copy_string(address, length + 1, x + 1);
		snprintf(alias, sizeof(alias), "%0*zx", (int)length, folder->aliases.count);

		const struct gp_var *const known = gp_vars_find(&folder->aliases, address);
		memcpy(x + 1, known ? known->value : alias, length);
		if (!known)
			gp_vars_set(&folder->aliases, address, alias, GP_FROM_GPUPOD);
	}
	errno = ENOMEM;
	succeeded(folder, !folder->aliases.failed, "the devices' names");
}

static bool make_public(struct gp_folder *folder, const char *path, char public[PATH_MAX])
{
	errno = ENAMETOOLONG;
	if (succeeded(folder, gp_copy_string(public, PATH_MAX, path), path))
		replace_addresses(folder, public);
	return !folder->failed;
}

static bool prepare_path(struct gp_folder *folder, const char *path, char public[PATH_MAX])
{
	if (!make_public(folder, path, public))
		return false;
	/* A folder that cannot be made fails the file that needs it. */
	for (char *slash = strchr(public, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdirat(folder->fd, public, 0755);
		*slash = '/';
	}
	return true;
}

void gp_folder_mkdir(struct gp_folder *folder, const char *path)
{
	char public[PATH_MAX];

	if (prepare_path(folder, path, public))
		succeeded(folder, mkdirat(folder->fd, public, 0755) == 0 || errno == EEXIST,
			  public);
}

void gp_folder_link(struct gp_folder *folder, const char *path, const char *target)
{
	char public[PATH_MAX];
	char public_target[PATH_MAX];

	if (prepare_path(folder, path, public) && make_public(folder, target, public_target))
		succeeded(folder,
			  symlinkat(public_target, folder->fd, public) == 0 || errno == EEXIST,
			  public);
}

void gp_folder_bytes(struct gp_folder *folder, const char *path, const void *bytes, size_t size)
{
	char public[PATH_MAX];

	if (!prepare_path(folder, path, public))
		return;

	const int fd = openat(folder->fd, public, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (!succeeded(folder, fd >= 0, public))
		return;
	errno = ENOSPC; /* what a short write means */
	succeeded(folder, write(fd, bytes, size) == (ssize_t)size, public);
	succeeded(folder, close(fd) == 0, public);
}

void gp_folder_text(struct gp_folder *folder, const char *path, struct gp_text *text)
{
	errno = ENOMEM;
	if (succeeded(folder, !text->failed, path) && text->data)
		replace_addresses(folder, text->data);
	gp_folder_bytes(folder, path, gp_text_string(text), text->length);
	gp_text_free(text);
}

void gp_folder_print(struct gp_folder *folder, const char *path, const char *format, ...)
{
	struct gp_text text = {0};
	va_list arguments;

	va_start(arguments, format);
	gp_text_vadd(&text, format, arguments);
	va_end(arguments);
	gp_folder_text(folder, path, &text);
}
