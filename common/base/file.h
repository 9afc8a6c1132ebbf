/* Reading a whole file. */
#ifndef GPUPOD_FILE_H
#define GPUPOD_FILE_H

#include <stddef.h>

#include "common/base/error.h"
#include "common/base/text.h"

/*
 * Appends the file at `path` to `contents`. A relative path starts at `directory`, which may be
 * AT_FDCWD. Anything but a regular file is refused without blocking, and so is a file of more
 * than `limit` bytes. On failure errno is set too: ENOENT means that there is no such file.
 */
bool gp_file_read(int directory, const char *path, size_t limit, struct gp_text *contents,
		  struct gpupod_error *error);

/* Whether the file holds that word. One that cannot be read, or has over 64 kB, does not. */
bool gp_file_mentions(int directory, const char *path, const char *word);

#endif
