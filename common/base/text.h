/* Building strings. */
#ifndef GPUPOD_TEXT_H
#define GPUPOD_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "common/base/error.h"

/*
 * A growing string, which starts as {0}. After a failed allocation `failed` stays set and
 * additions are ignored, so a caller checks once, at the end.
 */
struct gp_text {
	char *data;
	size_t length;
	size_t capacity;
	bool failed;
};

void gp_text_append(struct gp_text *text, const char *bytes, size_t length);
void gp_text_add(struct gp_text *text, const char *format, ...) GP_PRINTF(2, 3);
void gp_text_vadd(struct gp_text *text, const char *format, va_list arguments) GP_PRINTF(2, 0);

/* These two cost a fraction of gp_text_add(), for where that counts. */
void gp_text_put_number(struct gp_text *text, uint64_t number);

static inline void gp_text_put(struct gp_text *text, const char *string)
{
	gp_text_append(text, string, strlen(string));
}

/* Adds `separator` unless the text is empty: call it before each item of a list. */
void gp_text_separate(struct gp_text *text, const char *separator);

/* Adds `string`, with U+FFFD in place of each byte that is not part of a UTF-8 character. */
void gp_text_put_utf8(struct gp_text *text, const char *string);

/* These keep several strings in one text, each with its terminator. NULL is packed as "". */
void gp_text_pack(struct gp_text *text, const char *string);
const char *gp_text_unpack(const char **cursor);

/* The text so far. Never NULL; valid until the next change. */
const char *gp_text_string(const struct gp_text *text);

/* Frees the text and leaves it empty, ready for reuse. */
void gp_text_free(struct gp_text *text);

/* As snprintf(), and then gp_make_printable(). */
void gp_format_line(char *line, size_t size, const char *format, ...) GP_PRINTF(3, 4);

/* Copies `source` with its terminator. Returns false, leaving it cut short, if it does not fit. */
bool gp_copy_string(char *target, size_t size, const char *source);

#endif
