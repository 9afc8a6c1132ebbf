#include "common/base/strings.h"

#include <argz.h>
#include <stdlib.h>

#include "common/base/file.h"

#define MOST_BYTES (4 << 20)

bool gp_strings_read(int directory, const char *path, struct gp_strings *strings)
{
	struct gp_text *const bytes = &strings->bytes;
	struct gpupod_error ignored;

	*strings = (struct gp_strings){0};
	if (gp_file_read(directory, path, MOST_BYTES, bytes, &ignored) && bytes->length > 0) {
		/* A process that has rewritten its title may have left out the last NUL. */
		const size_t size = bytes->length + (bytes->data[bytes->length - 1] != '\0');

		strings->items = calloc(argz_count(bytes->data, size) + 1, sizeof(*strings->items));
		if (strings->items)
			argz_extract(bytes->data, size, strings->items);
	}
	if (!strings->items)
		gp_text_free(bytes);
	return strings->items;
}

void gp_strings_free(struct gp_strings *strings)
{
	free(strings->items);
	strings->items = NULL;
	gp_text_free(&strings->bytes);
}
