/*
 * Reading the words that people type: numbers, keywords and lists.
 * Blanks around them are ignored.
 */
#ifndef GPUPOD_WORDS_H
#define GPUPOD_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"

/* A part of a longer string. It has no terminator: print it with "%.*s" and GP_SPAN(). */
struct gp_span {
	const char *start;
	size_t length;
};

#define GP_SPAN(span) (int)(span).length, (span).start

/* `text` without the blanks around it. */
struct gp_span gp_trimmed(const char *text);

/* `span` without the pair of quotes around it, if it has one. */
struct gp_span gp_unquoted(struct gp_span span);

/* What follows `label` on the first line that starts with it, without the blanks around. */
bool gp_find_field(const char *text, const char *label, struct gp_span *value);

bool gp_span_equals(struct gp_span span, const char *text);
bool gp_span_equals_ignoring_case(struct gp_span span, const char *text);

/*
 * Steps through a list whose items are separated by commas or blanks, advancing `*cursor`.
 * Returns false at the end. A NULL list is empty.
 */
bool gp_list_next(const char **cursor, struct gp_span *item);

bool gp_list_is_empty(const char *list);
bool gp_list_contains(const char *list, const char *item);
bool gp_list_holds(const char *list, struct gp_span item);

/* Whether `word` starts with an item of the list. */
bool gp_starts_with_any(const char *word, const char *starts);

/* Reads a decimal number from `least` to `most`. */
bool gp_parse_number(struct gp_span text, uint64_t least, uint64_t most, uint64_t *number,
		     struct gpupod_error *error);

/* Finds `text`, in any letter case, in the NULL-terminated `keywords`. The error lists them. */
bool gp_parse_keyword(const char *text, const char *const keywords[], unsigned *index,
		      struct gpupod_error *error);

/* How many one-letter edits turn `typed` into `known`, ignoring case and all past 64 letters. */
unsigned gp_edit_distance(const char *typed, const char *known);

#endif
