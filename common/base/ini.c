/*
 * As most distributions build it, inih takes lines of 200 bytes, joins indented ones and reports
 * no empty section. So it is given one line at a time, without indentation, comment or value.
 */
#include "common/base/ini.h"

#include <ini.h>
#include <string.h>

#include "common/base/text.h"
#include "common/base/words.h"

#define LONGEST_KEY 128
/* inih cuts a longer section title short, in silence. */
#define LONGEST_TITLE 48

#define EXPECTED "expected 'key = value' or '[section]'"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct parser {
	const struct gp_ini_handlers *handlers;
	void *context;
	struct gpupod_error *error;
	unsigned line;
	bool in_section;
	const char *value; /* of this line; NULL for a section's */
	bool accepted;
};

static bool dispatch(struct parser *parser, const char *title, const char *key)
{
	if (!parser->value) {
		parser->in_section = true;
		if (strlen(title) > LONGEST_TITLE)
			return gp_fail(parser->error, "a section's title has at most %d characters",
				       LONGEST_TITLE);
		return parser->handlers->section(parser->context, title, parser->line,
						 parser->error);
	}
	if (!parser->in_section)
		return gp_fail(parser->error, "'%.64s' stands before any [section]", key);
	return parser->handlers->entry(parser->context, key, parser->value, parser->error);
}

static int handle(void *user, const char *title, const char *key, const char *value)
{
	struct parser *const parser = user;

	(void)value;
	parser->accepted = dispatch(parser, title, key);
	return 1;
}

static struct gp_span without_comment(char *line)
{
	char *end = line + strcspn(line, ";#");

	while (*end && end > line && !strchr(" \t", end[-1]))
		end += 1 + strcspn(end + 1, ";#");
	*end = '\0';

	const struct gp_span kept = gp_trimmed(line);
	line[(size_t)(kept.start - line) + kept.length] = '\0';
	return kept;
}

static bool parse_line(struct parser *parser, char *text)
{
	const struct gp_span line = without_comment(text);
	const bool is_section = *line.start == '[';
	const size_t head = strcspn(line.start, is_section ? "]" : "=:");
	char shortened[LONGEST_KEY + sizeof("]\n=")];

	if (line.length == 0)
		return true;
	if (head == line.length || (is_section && head + 1 < line.length))
		return gp_fail(parser->error, EXPECTED);
	if (head > LONGEST_KEY)
		return gp_fail(parser->error, "a key or title is longer than %d characters",
			       LONGEST_KEY);
	/* An empty entry after a section's line brings that section to the handler. */
	stpcpy(mempcpy(shortened, line.start, head), is_section ? "]\n=" : "=");
	parser->value = is_section ? NULL : gp_trimmed(line.start + head + 1).start;
	parser->accepted = true;
	if (ini_parse_string(shortened, handle, parser) != 0)
		return gp_fail(parser->error, EXPECTED);
	return parser->accepted;
}

static bool parse_lines(struct parser *parser, char *text)
{
	if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		text += strlen(BYTE_ORDER_MARK);
	while (*text) {
		char *const end = text + strcspn(text, "\r\n");
		char *const next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');

		*end = '\0';
		parser->line++;
		if (!parse_line(parser, text))
			return false;
		text = next;
	}
	return true;
}

bool gp_ini_parse(const char *name, const char *text, size_t length,
		  const struct gp_ini_handlers *handlers, void *context, struct gpupod_error *error)
{
	struct parser parser = {.handlers = handlers, .context = context, .error = error};
	struct gp_text copy = {0};

	if (length > GP_INI_MAX_BYTES)
		return gp_fail(error, "%s: larger than the limit of %d bytes", name,
			       GP_INI_MAX_BYTES);
	if (memchr(text, '\0', length))
		return gp_fail(error, "%s: holds NUL bytes; save it as UTF-8 text, not UTF-16",
			       name);
	gp_text_append(&copy, text, length);
	if (copy.failed)
		return gp_fail_memory(error);

	const bool good = parse_lines(&parser, copy.data) ||
			  gp_fail(error, "%s:%u: %s", name, parser.line, error->message);
	gp_text_free(&copy);
	return good;
}
