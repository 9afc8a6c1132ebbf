/* The INI dialect of gpupod.conf and the profiles, on top of inih. */
#ifndef GPUPOD_INI_H
#define GPUPOD_INI_H

#include <stddef.h>

#include "common/base/error.h"

#define GP_INI_MAX_BYTES (4 << 20)

/* A handler returns false, with the cause, to stop; the reader adds the file and line. */
struct gp_ini_handlers {
	/* Called for each [section], an empty one too, with the text between the brackets. */
	bool (*section)(void *context, const char *title, unsigned line,
			struct gpupod_error *error);
	/* Called for each key, with blanks and comments removed. */
	bool (*entry)(void *context, const char *key, const char *value,
		      struct gpupod_error *error);
	/*
	 * Optional, and called after each error: true goes on with the next line. `title` or `key`
	 * is what the line was meant to give, if that can be told. After a bad title, each key
	 * up to the next one is an error too.
	 */
	bool (*recover)(void *context, const char *title, const char *key,
			struct gpupod_error *error);
};

/*
 * Parses `length` bytes; `name` is what messages call them. Lines may be indented and of any
 * length, with any line ending and a byte-order mark. ';' or '#' starts a comment at the start
 * of a line or after a blank. Safe to call from several threads.
 */
bool gp_ini_parse(const char *name, const char *text, size_t length,
		  const struct gp_ini_handlers *handlers, void *context,
		  struct gpupod_error *error);

#endif
