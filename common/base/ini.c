/*
 * inih parses each line. The reader that feeds it adds what the dialect has and inih, as
 * distributions build it, lacks: CR line ends, indentation, '#' after a value, values longer than
 * its buffer, and sections without a key.
 */
#include "common/base/ini.h"

#include <ini.h>
#include <string.h>

#include "common/base/text.h"
#include "common/base/words.h"

/* inih cuts a longer section title short, in silence. */
#define LONGEST_TITLE 48

#define BLANKS " \t\f\v"
#define EXPECTED "expected 'key = value' or '[section]'"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* inih reports a section only with an entry, so this one follows each title. */
#define EMPTY_ENTRY "="

enum pending {
	NOTHING,
	TITLE,       /* inih has a title, and gets the empty entry next */
	TITLE_ENTRY, /* it has both */
	ENTRY,
};

struct parser {
	const char *name;
	const struct gp_ini_handlers *handlers;
	void *context;
	struct gpupod_error *error;
	char *rest; /* of the text */
	unsigned line;
	enum pending pending;
	char *overflow; /* the end of the line, which did not fit inih's buffer */
	bool in_section;
	bool failed;
};

/* `error` holds the cause. */
static void refuse(struct parser *parser, const char *title, const char *key)
{
	const struct gp_ini_handlers *const handlers = parser->handlers;

	gp_fail(parser->error, "%s:%u: %s", parser->name, parser->line, parser->error->message);
	parser->in_section &= !title;
	parser->failed = !handlers->recover ||
			 !handlers->recover(parser->context, title, key, parser->error);
}

static bool take_title(struct parser *parser, const char *title)
{
	parser->in_section = true;
	return parser->handlers->section(parser->context, title, parser->line, parser->error);
}

static bool take_entry(struct parser *parser, const char *key, const char *value)
{
	struct gp_text whole = {0};

	if (!parser->in_section)
		return gp_fail(parser->error, "'%.64s' stands before any [section]", key);
	if (!*parser->overflow)
		return parser->handlers->entry(parser->context, key, value, parser->error);
	gp_text_put(&whole, value);
	gp_text_put(&whole, parser->overflow);

	const bool taken =
		whole.failed ? gp_fail_memory(parser->error)
			     : parser->handlers->entry(parser->context, key,
						       gp_trimmed(whole.data).start, parser->error);
	gp_text_free(&whole);
	return taken;
}

static int handle(void *user, const char *title, const char *key, const char *value)
{
	struct parser *const parser = user;

	if (parser->pending == TITLE_ENTRY && !take_title(parser, title))
		refuse(parser, title, NULL);
	else if (parser->pending == ENTRY && !take_entry(parser, key, value))
		refuse(parser, NULL, key);
	parser->pending = NOTHING;
	return 1;
}

/* Without its comment, and the blanks around it. */
static char *next_line(struct parser *parser)
{
	char *line = parser->rest + strspn(parser->rest, BLANKS);

	/* Files that were joined have a mark each. */
	if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		line += strlen(BYTE_ORDER_MARK) + strspn(line + strlen(BYTE_ORDER_MARK), BLANKS);

	char *end = line + strcspn(line, "\r\n");

	parser->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
	parser->line++;
	*end = '\0';
	end = line + strcspn(line, ";#");
	while (*end && end > line && !strchr(" \t", end[-1]))
		end += 1 + strcspn(end + 1, ";#");
	*end = '\0';
	line[gp_trimmed(line).length] = '\0';
	return line;
}

/* inih would drop what follows the bracket. */
static bool is_whole_title(const char *line, struct gpupod_error *error)
{
	const char *const bracket = strchr(line, ']');

	if (!bracket || bracket[1])
		return gp_fail(error, EXPECTED);
	return bracket - line - 1 <= LONGEST_TITLE ||
	       gp_fail(error, "a section's title has at most %d characters", LONGEST_TITLE);
}

static bool lacks_opening_bracket(const char *line)
{
	return *line && !strpbrk(line, "[=:") && line[strlen(line) - 1] == ']';
}

static char *feed(char *buffer, int size, void *stream)
{
	struct parser *const parser = stream;

	if (parser->pending == TITLE) {
		parser->pending = TITLE_ENTRY;
		return memcpy(buffer, EMPTY_ENTRY, sizeof(EMPTY_ENTRY));
	}
	/* inih goes on after a line that it cannot parse, and would report only the first. */
	if (parser->pending != NOTHING) {
		gp_fail(parser->error, EXPECTED);
		refuse(parser, NULL, NULL);
	}
	while (!parser->failed && *parser->rest) {
		char *const line = next_line(parser);

		if (*line == '[' && !is_whole_title(line, parser->error)) {
			refuse(parser, line + 1, NULL);
		} else if (lacks_opening_bracket(line)) {
			gp_fail(parser->error, EXPECTED);
			refuse(parser, line, NULL);
		} else if (*line) {
			/* A full buffer makes later releases of inih ask for the line's end. */
			gp_copy_string(buffer, (size_t)size - 1, line);
			parser->overflow = line + gp_trimmed(buffer).length;
			parser->pending = *line == '[' ? TITLE : ENTRY;
			return buffer;
		}
	}
	return NULL;
}

bool gp_ini_parse(const char *name, const char *text, size_t length,
		  const struct gp_ini_handlers *handlers, void *context, struct gpupod_error *error)
{
	struct parser parser = {
		.name = name, .handlers = handlers, .context = context, .error = error};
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
	parser.rest = copy.data;

	const bool parsed =
		ini_parse_stream(feed, &parser, handle, &parser) >= 0 || gp_fail_memory(error);
	gp_text_free(&copy);
	return parsed && !parser.failed;
}
