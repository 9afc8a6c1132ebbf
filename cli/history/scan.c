#include "cli/history/scan.h"

#include <sys/param.h>
#include <zlib.h>

#include "cli/history/memory.h"

#define MOST_LINE_BYTES (1 << 20)
#define READ_BYTES (128 << 10) /* which stay in the CPU's cache */
#define MOST_BYTES_BEFORE_JOB 64

/* Past these, only lines with findings are kept, and as many again. */
#define MOST_ENTRIES 50000

#define MOST_NAMED_FILES 5

struct source {
	struct gp_scan *scan;
	const char *name;
	size_t line;
};

/* The members with which the writer starts a line. They spare the parsing of other jobs' lines. */
struct head {
	uint64_t format;
	uint64_t job;
	struct gp_span array;
	struct gp_span step;
};

static bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\r';
}

static void advance(struct gp_span *text, size_t length)
{
	text->start += length;
	text->length -= length;
}

static void skip_blanks(struct gp_span *text)
{
	while (text->length && is_blank(*text->start))
		advance(text, 1);
}

static inline bool take(struct gp_span *text, const char *token)
{
	const size_t length = strlen(token);

	skip_blanks(text);
	if (text->length < length || memcmp(text->start, token, length) != 0)
		return false;
	advance(text, length);
	return true;
}

static bool take_number(struct gp_span *text, uint64_t *number)
{
	if (!take(text, ":"))
		return false;
	skip_blanks(text);
	for (*number = 0;
	     text->length && *text->start >= '0' && *text->start <= '9' && *number <= UINT32_MAX;
	     advance(text, 1))
		*number = *number * 10 + (uint64_t)(*text->start - '0');
	return take(text, ",");
}

static bool take_word(struct gp_span *text, struct gp_span *word)
{
	const char *const end =
		take(text, ":") && take(text, "\"") ? memchr(text->start, '"', text->length) : NULL;

	if (!end)
		return false;
	*word = (struct gp_span){text->start, (size_t)(end - text->start)};
	advance(text, word->length + 1);
	return take(text, ",");
}

static bool take_job(struct gp_span *text, struct head *head)
{
	return take(text, "{") && take(text, "\"format\"") && take_number(text, &head->format) &&
	       take(text, "\"job\"") && take_number(text, &head->job);
}

static bool read_head(struct gp_span text, struct head *head)
{
	head->array = (struct gp_span){"", 0};
	return take_job(&text, head) &&
	       (!take(&text, "\"array\"") || take_word(&text, &head->array)) &&
	       take(&text, "\"step\"") && take_word(&text, &head->step);
}

static void pass_over(const struct source *source, struct gp_passed_lines *lines)
{
	if (lines->count++ == 0)
		lines->first = gp_internf("%s:%zu", source->name, source->line);
}

static bool holds(struct gp_span text, const char *word)
{
	return memmem(text.start, text.length, word, strlen(word));
}

static void keep(const struct source *source, struct gp_span text)
{
	struct gp_scan *const scan = source->scan;
	struct gp_entry entry;

	if (scan->entries.count >= MOST_ENTRIES &&
	    (scan->entries.count >= 2 * (size_t)MOST_ENTRIES || !holds(text, "\"when\""))) {
		pass_over(source, &scan->surplus);
		return;
	}

	const enum gp_line_kind kind = gp_entry_parse(text, &scan->query, scan->keeps_json, &entry);
	if (kind == GP_LINE_WANTED) {
		*GP_NEXT(&scan->entries) = entry;
	} else if (kind != GP_LINE_OTHER) {
		pass_over(source, kind == GP_LINE_TORN ? &scan->torn : &scan->later);
	}
}

static void scan_record(const struct source *source, struct gp_span text)
{
	struct gp_scan *const scan = source->scan;
	struct head head;

	skip_blanks(&text);
	if (text.length == 0)
		return;
	while (text.length > 1 &&
	       (is_blank(text.start[text.length - 1]) || !text.start[text.length - 1]))
		text.length--;

	const bool has_head = read_head(text, &head);
	const bool is_others =
		has_head && !(gp_query_wants_job(&scan->query, head.job, head.array) &&
			      gp_query_wants_step(&scan->query, head.step));

	if (*text.start != '{' || text.start[text.length - 1] != '}' ||
	    text.length > MOST_LINE_BYTES)
		pass_over(source, is_others ? &scan->torn_of_others : &scan->torn);
	else if (has_head ? !is_others : holds(text, scan->query.digits))
		keep(source, text);
}

/*
 * A line that lost its end has the next one glued to it. No string can hold a line's start, whose
 * quotes would be escaped. Few bytes of a line are a 'j', so that of "job" is quick to find.
 */
static void scan_line(struct source *source, const char *start, const char *end)
{
	source->line++;
	for (const char *at = start; (at = memchr(at, 'j', (size_t)(end - at))); at++) {
		if (end - at < 4 || memcmp(at, "job\"", 4) != 0)
			continue;

		const size_t reach = MIN((size_t)(at - start), MOST_BYTES_BEFORE_JOB);
		const char *const brace = memrchr(at - reach, '{', reach);
		if (brace && brace > start &&
		    take_job(&(struct gp_span){brace, (size_t)(end - brace)}, &(struct head){0})) {
			scan_record(source, (struct gp_span){start, (size_t)(brace - start)});
			start = brace;
		}
	}
	scan_record(source, (struct gp_span){start, (size_t)(end - start)});
}

static void scan_lines(struct source *source, gzFile file)
{
	static char buffer[2 * MOST_LINE_BYTES + READ_BYTES];
	size_t held = 0;

	for (int length; (length = gzread(file, buffer + held, READ_BYTES)) > 0;) {
		const char *const end = buffer + held + length;
		const char *start = buffer;

		for (const char *at = buffer + held; (at = memchr(at, '\n', (size_t)(end - at)));
		     start = ++at)
			scan_line(source, start, at);
		/* Of a line that is too long, the end may be another line. */
		if (end - start > 2 * (ptrdiff_t)MOST_LINE_BYTES)
			start = end - MOST_LINE_BYTES;
		held = (size_t)(end - start);
		memmove(buffer, start, held);
	}
	scan_line(source, buffer, buffer + held);
}

void gp_scan_file(struct gp_scan *scan, int fd, const char *name)
{
	gzFile file = gp_needed(gzdopen(fd, "rb"));
	int status;

	scan_lines(&(struct source){scan, name, 0}, file);
	scan->files_read++;

	/* zlib starts its message with its own name for the file. */
	const char *const why = strchr(gzerror(file, &status), ' ');
	if (status != Z_OK)
		gp_scan_note_unread(scan, gp_internf("all of %s", name), why ? why + 1 : "damaged");
	gzclose(file);
}

void gp_scan_note_unread(struct gp_scan *scan, const char *name, const char *why)
{
	GP_APPEND(&scan->unread, gp_internf("cannot read %s: %s", name, why));
}

static void note_lines(struct gp_texts *notes, const struct gp_passed_lines *lines,
		       const char *kind, const char *why)
{
	if (lines->count == 1)
		GP_APPEND(notes, gp_internf("passed over a %s %s, at %s", kind, why, lines->first));
	else if (lines->count > 1)
		GP_APPEND(notes, gp_internf("passed over %zu %ss %s, the first at %s", lines->count,
					    kind, why, lines->first));
}

struct gp_texts gp_scan_notes(const struct gp_scan *scan)
{
	struct gp_texts notes = {0};

	for (size_t i = 0; i < MIN(scan->unread.count, MOST_NAMED_FILES); i++)
		GP_APPEND(&notes, scan->unread.items[i]);
	if (scan->unread.count > MOST_NAMED_FILES)
		GP_APPEND(&notes, gp_internf("cannot read %zu more",
					     scan->unread.count - MOST_NAMED_FILES));
	note_lines(&notes, &scan->torn, "torn line", "that may belong in this report");
	note_lines(&notes, &scan->torn_of_others, "torn line", "of another job or step");
	note_lines(&notes, &scan->later, "line", "in a later format than this gpupod reads");
	note_lines(
		&notes, &scan->surplus, "line",
		gp_internf("beyond the limit of %u (name one step or array task)", MOST_ENTRIES));
	return notes;
}
