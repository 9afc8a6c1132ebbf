#include "common/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void gp_make_printable(char *string)
{
	for (; *string; string++) {
		if ((unsigned char)*string < ' ' || *string == '\177')
			*string = '?';
	}
}

bool gp_fail(struct gpupod_error *error, const char *format, ...)
{
	struct gpupod_error next;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(next.message, sizeof(next.message), format, arguments);
	va_end(arguments);
	gp_make_printable(next.message);
	*error = next;
	return false;
}
