#include "cli/config/mismatch.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/base/text.h"

void gp_mismatches_add(struct gp_mismatches *found, struct gp_mismatch mismatch, const char *format,
		       ...)
{
	struct gp_mismatch *const items =
		reallocarray(found->items, found->count + 1, sizeof(*items));
	va_list arguments;

	va_start(arguments, format);
	if (items)
		found->items = items;
	if (items && vasprintf(&mismatch.detail, format, arguments) >= 0) {
		gp_make_printable(mismatch.detail);
		items[found->count++] = mismatch;
	} else {
		found->failed = true;
	}
	va_end(arguments);
}

void gp_mismatches_free(struct gp_mismatches *found)
{
	for (size_t i = 0; i < found->count; i++)
		free(found->items[i].detail);
	free(found->items);
}

const char *gp_severity_name(enum gp_severity severity)
{
	static const char *const names[] = {"note", "warn", "fail"};

	return names[severity];
}
