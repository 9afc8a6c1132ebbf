/* How functions report failure: they return false and leave one line for a person to read. */
#ifndef GPUPOD_ERROR_H
#define GPUPOD_ERROR_H

#include <gpupod.h>

#define GP_PRINTF(format_index, first_index)                                                       \
	__attribute__((format(printf, format_index, first_index)))

/* Replaces each control character with '?'. */
void gp_make_printable(char *string);

/*
 * Sets the message and returns false. Control characters become '?', so quoted input cannot
 * forge a line in a log. The present message may be among the arguments, to add context to it.
 */
bool gp_fail(struct gpupod_error *error, const char *format, ...) GP_PRINTF(2, 3);

/* gp_fail() for a failed allocation. */
static inline bool gp_fail_memory(struct gpupod_error *error)
{
	gp_fail(error, "out of memory");
	return false;
}

#endif
