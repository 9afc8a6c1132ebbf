#include "cli/save.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fill(int fd, const char *contents)
{
	return dprintf(fd, "%s", contents) >= 0 && fchmod(fd, 0644) == 0 && fsync(fd) == 0;
}

bool gp_save_file(const char *path, const char *contents, bool replace, struct gpupod_error *error)
{
	struct stat status;
	char *draft;

	/* Root could replace even /dev/null. */
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return gp_fail(error, "cannot write %s: it is not a regular file", path);
	}
	if (asprintf(&draft, "%s.XXXXXX", path) < 0)
		return gp_fail_memory(error);

	const int fd = mkstemp(draft);
	const bool saved =
		fd >= 0 && fill(fd, contents) && (replace ? rename : link)(draft, path) == 0;
	const int cause = errno;

	if (fd >= 0) {
		unlink(draft);
		close(fd);
	}
	free(draft);
	if (!saved)
		gp_fail(error, "cannot write %s: %s", path, strerror(cause));
	errno = cause;
	return saved;
}
