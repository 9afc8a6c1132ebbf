#include "common/os/cache.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/base/clock.h"

#define CACHE_FOLDER "run/gpupod"
#define LOCK_LIMIT_MS 250

struct header {
	uint64_t written_s; /* since boot, which no change of the clock moves */
	uint64_t seal;
};

/* One hash covers all that makes an entry valid. */
static bool compute_seal(const struct gp_root *root, const struct gp_cache_entry *entry,
			 const void *value, uint64_t written_s, uint64_t *seal)
{
	char boot[64];

	if (!gp_root_read(root, boot, sizeof(boot), "proc/sys/kernel/random/boot_id"))
		return false;
	*seal = gp_hash(entry->key, PACKAGE_VERSION, sizeof(PACKAGE_VERSION));
	*seal = gp_hash_string(*seal, boot);
	*seal = gp_hash(*seal, &written_s, sizeof(written_s));
	*seal = gp_hash(*seal, value, entry->size);
	return true;
}

/* Opens a file or folder that only root can have written. Returns -1 for any other. */
static int open_trusted(int directory, const char *path, mode_t type)
{
	const int fd = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	struct stat status;

	if (fd < 0)
		return -1;
	if (fstat(fd, &status) == 0 && (status.st_mode & S_IFMT) == type && status.st_uid == 0 &&
	    !(status.st_mode & (S_IWGRP | S_IWOTH)))
		return fd;
	close(fd);
	return -1;
}

bool gp_cache_load(const struct gp_root *root, const struct gp_cache_entry *entry, void *value)
{
	const int folder = open_trusted(root->fd, CACHE_FOLDER, S_IFDIR);
	if (folder < 0)
		return false;

	const int fd = open_trusted(folder, entry->name, S_IFREG);
	close(folder);
	if (fd < 0)
		return false;

	struct header header;
	char excess;
	const struct iovec parts[] = {
		{&header, sizeof(header)}, {value, entry->size}, {&excess, 1}};
	const bool whole = readv(fd, parts, 3) == (ssize_t)(sizeof(header) + entry->size);
	uint64_t seal;

	close(fd);
	return whole && compute_seal(root, entry, value, header.written_s, &seal) &&
	       seal == header.seal &&
	       (!entry->max_age_s || gp_uptime_s() - header.written_s < entry->max_age_s);
}

static void replace(int folder, const struct gp_cache_entry *entry, struct header *header,
		    const void *value)
{
	const struct iovec parts[] = {{header, sizeof(*header)}, {(void *)value, entry->size}};
	char draft[NAME_MAX + 1];

	snprintf(draft, sizeof(draft), ".%s.%d", entry->name, getpid());
	const int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	const bool written = fd >= 0 && fchmod(fd, entry->readable_by_users ? 0644 : 0600) == 0 &&
			     writev(fd, parts, 2) == (ssize_t)(sizeof(*header) + entry->size);

	if (fd >= 0)
		close(fd);
	if (!written || renameat(folder, draft, folder, entry->name) < 0)
		unlinkat(folder, draft, 0);
}

static int open_for_writing(const struct gp_root *root)
{
	/* The daemon's umask is not ours to rely on. */
	if (mkdirat(root->fd, CACHE_FOLDER, 0755) == 0)
		fchmodat(root->fd, CACHE_FOLDER, 0755, 0);
	return open_trusted(root->fd, CACHE_FOLDER, S_IFDIR);
}

void gp_cache_store(const struct gp_root *root, const struct gp_cache_entry *entry,
		    const void *value)
{
	struct header header = {.written_s = gp_uptime_s()};

	if (geteuid() != 0 || !compute_seal(root, entry, value, header.written_s, &header.seal))
		return;

	const int folder = open_for_writing(root);
	if (folder < 0)
		return;
	replace(folder, entry, &header, value);
	close(folder);
}

int gp_cache_lock(const struct gp_root *root)
{
	const int folder = geteuid() == 0 ? open_for_writing(root) : -1;
	if (folder < 0)
		return -1;

	/* Not the folder itself, which any user could lock. */
	const int lock = openat(folder, "lock",
				O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
	close(folder);
	for (unsigned ms = 0; lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0 && ms < LOCK_LIMIT_MS;
	     ms++)
		usleep(1000);
	return lock;
}
