/* A file of strings that each end with a NUL, such as a process's cmdline or environ. */
#ifndef GPUPOD_STRINGS_H
#define GPUPOD_STRINGS_H

#include "common/base/text.h"

struct gp_strings {
	char **items; /* ending with NULL */
	struct gp_text bytes;
};

/* Fails if the file is empty or has over 4 MB, and then leaves nothing to free. */
bool gp_strings_read(int directory, const char *path, struct gp_strings *strings);

void gp_strings_free(struct gp_strings *strings);

#endif
