#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_SEARCHED 65536

/* Returns 0 or an errno value. Files in /proc and /sys misstate their size, so it counts. */
static int read_all(int fd, size_t limit, struct gp_text *contents)
{
	struct stat status;
	char block[4096];
	size_t total = 0;
	ssize_t length;

	if (fstat(fd, &status) < 0)
		return errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
	while ((length = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block)))) > 0) {
		total += (size_t)length;
		if (total > limit)
			return EFBIG;
		gp_text_append(contents, block, (size_t)length);
	}
	if (length < 0)
		return errno;
	return contents->failed ? ENOMEM : 0;
}

bool gp_file_read(int directory, const char *path, size_t limit, struct gp_text *contents,
		  struct gpupod_error *error)
{
	const int fd = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	const int cause = fd < 0 ? errno : read_all(fd, limit, contents);

	if (fd >= 0)
		close(fd);
	if (cause == EFBIG)
		gp_fail(error, "%s: larger than the limit of %zu bytes", path, limit);
	else if (cause == ESPIPE)
		gp_fail(error, "%s: not a regular file", path);
	else if (cause)
		gp_fail(error, "%s: %s", path, strerror(cause));
	errno = cause;
	return cause == 0;
}

bool gp_file_mentions(int directory, const char *path, const char *word)
{
	struct gp_text contents = {0};
	struct gpupod_error ignored;
	const bool mentions =
		gp_file_read(directory, path, LONGEST_SEARCHED, &contents, &ignored) &&
		strstr(gp_text_string(&contents), word);

	gp_text_free(&contents);
	return mentions;
}
