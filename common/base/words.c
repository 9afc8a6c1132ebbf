#include "common/base/words.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "common/base/text.h"

#define BLANKS " \t\r\n"

/* Enough of a bad value to recognise it, while leaving room in the message for the cause. */
static struct gp_span shortened(struct gp_span span)
{
	span.length = MIN(span.length, 64);
	return span;
}

struct gp_span gp_trimmed(const char *text)
{
	struct gp_span span = {.start = text + strspn(text, BLANKS)};

	span.length = strlen(span.start);
	while (span.length > 0 && strchr(BLANKS, span.start[span.length - 1]))
		span.length--;
	return span;
}

struct gp_span gp_unquoted(struct gp_span span)
{
	if (span.length < 2 || !strchr("\"'", *span.start) ||
	    span.start[span.length - 1] != *span.start)
		return span;
	return (struct gp_span){span.start + 1, span.length - 2};
}

bool gp_find_field(const char *text, const char *label, struct gp_span *value)
{
	const size_t length = strlen(label);

	while (strncmp(text, label, length) != 0) {
		text = strchr(text, '\n');
		if (!text)
			return false;
		text++;
	}
	text += length;
	text += strspn(text, " \t");
	*value = (struct gp_span){text, strcspn(text, "\n")};
	while (value->length > 0 && isspace((unsigned char)text[value->length - 1]))
		value->length--;
	return true;
}

bool gp_span_equals(struct gp_span span, const char *text)
{
	return strncmp(span.start, text, span.length) == 0 && text[span.length] == '\0';
}

bool gp_span_equals_ignoring_case(struct gp_span span, const char *text)
{
	return strncasecmp(span.start, text, span.length) == 0 && text[span.length] == '\0';
}

bool gp_list_next(const char **cursor, struct gp_span *item)
{
	if (!*cursor)
		return false;
	item->start = *cursor + strspn(*cursor, "," BLANKS);
	item->length = strcspn(item->start, "," BLANKS);
	*cursor = item->start + item->length;
	return item->length > 0;
}

bool gp_starts_with_any(const char *word, const char *starts)
{
	for (struct gp_span start; gp_list_next(&starts, &start);) {
		if (strncmp(word, start.start, start.length) == 0)
			return true;
	}
	return false;
}

bool gp_list_is_empty(const char *list)
{
	struct gp_span item;

	return !gp_list_next(&list, &item);
}

bool gp_list_contains(const char *list, const char *item)
{
	return gp_list_holds(list, (struct gp_span){item, strlen(item)});
}

bool gp_list_holds(const char *list, struct gp_span item)
{
	struct gp_span next;

	while (gp_list_next(&list, &next)) {
		if (next.length == item.length && memcmp(next.start, item.start, item.length) == 0)
			return true;
	}
	return false;
}

bool gp_parse_number(struct gp_span text, uint64_t least, uint64_t most, uint64_t *number,
		     struct gpupod_error *error)
{
	uint64_t value = 0;
	bool valid = text.length > 0;

	for (size_t i = 0; valid && i < text.length; i++) {
		valid = isdigit((unsigned char)text.start[i]) &&
			!__builtin_mul_overflow(value, 10, &value) &&
			!__builtin_add_overflow(value, text.start[i] - '0', &value);
	}
	if (!valid || value < least || value > most)
		return gp_fail(error, "'%.*s' is not a whole number from %" PRIu64 " to %" PRIu64,
			       GP_SPAN(shortened(text)), least, most);
	*number = value;
	return true;
}

bool gp_parse_keyword(const char *text, const char *const keywords[], unsigned *index,
		      struct gpupod_error *error)
{
	const struct gp_span word = gp_trimmed(text);
	struct gp_text choices = {0};

	for (unsigned i = 0; keywords[i]; i++) {
		if (gp_span_equals_ignoring_case(word, keywords[i])) {
			*index = i;
			return true;
		}
	}
	for (unsigned i = 0; keywords[i]; i++) {
		gp_text_separate(&choices, keywords[i + 1] ? ", " : " or ");
		gp_text_add(&choices, "%s", keywords[i]);
	}
	gp_fail(error, "'%.*s' is not %s", GP_SPAN(shortened(word)), gp_text_string(&choices));
	gp_text_free(&choices);
	return false;
}

unsigned gp_edit_distance(const char *typed, const char *known)
{
	enum {
		LONGEST = 64
	};
	const unsigned width = (unsigned)strnlen(known, LONGEST);
	unsigned row[LONGEST + 1];

	for (unsigned j = 0; j <= LONGEST; j++)
		row[j] = j;
	for (unsigned i = 0; i < LONGEST && typed[i]; i++) {
		unsigned diagonal = row[0]++;

		for (unsigned j = 0; j < width; j++) {
			const unsigned replaced = diagonal + !!strncasecmp(&typed[i], &known[j], 1);

			diagonal = row[j + 1];
			row[j + 1] = MIN(replaced, MIN(row[j], row[j + 1]) + 1);
		}
	}
	return row[width];
}
