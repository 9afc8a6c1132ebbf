#include "common/health/findings.h"

#include <stdio.h>
#include <stdlib.h>

const struct gp_cause gp_fine = {.status = GPUPOD_OK, .fix = ""};
const struct gp_cause gp_not_applicable = {.status = GPUPOD_SKIPPED, .fix = ""};
const struct gp_cause gp_unreadable = {.status = GPUPOD_UNKNOWN, .fix = ""};

static bool make_room(struct gp_findings *findings)
{
	if (findings->count < findings->capacity)
		return true;

	const size_t capacity = 2 * findings->capacity + 8;
	struct gp_finding *const items = reallocarray(findings->items, capacity, sizeof(*items));
	if (!items) {
		findings->failed = true;
		return false;
	}
	findings->items = items;
	findings->capacity = capacity;
	return true;
}

/* Quoted input need not be UTF-8, or may have been cut within a character; JSON must be valid. */
static void keep_plain_ascii(char *text)
{
	for (; *text; text++) {
		if (*text < ' ' || *text > '~')
			*text = '?';
	}
}

void gp_found(struct gp_findings *findings, const struct gp_cause *cause, const char *subject,
	      const char *detail, ...)
{
	if ((findings->only_told && !cause->told) || !make_room(findings))
		return;

	struct gp_finding *const finding = &findings->items[findings->count++];
	va_list arguments;

	finding->check = findings->check;
	finding->cause = cause;
	gp_copy_string(finding->subject, sizeof(finding->subject), subject);
	va_start(arguments, detail);
	vsnprintf(finding->detail, sizeof(finding->detail), detail, arguments);
	va_end(arguments);
	keep_plain_ascii(finding->subject);
	keep_plain_ascii(finding->detail);
}

static bool alike(const struct gp_finding *a, const struct gp_finding *b)
{
	return a->check == b->check && a->cause == b->cause;
}

bool gp_findings_is_first(const struct gp_findings *findings, size_t index)
{
	for (size_t i = 0; i < index; i++) {
		if (alike(&findings->items[i], &findings->items[index]))
			return false;
	}
	return true;
}

void gp_findings_describe(const struct gp_findings *findings, size_t index, struct gp_text *line)
{
	const struct gp_finding *const first = &findings->items[index];
	const char *separator = "; likewise ";

	gp_text_add(line, "%s: %s: %s", first->check, first->subject, first->detail);
	for (size_t i = index + 1; i < findings->count; i++) {
		if (alike(first, &findings->items[i])) {
			gp_text_add(line, "%s%s", separator, findings->items[i].subject);
			separator = ", ";
		}
	}
	if (first->cause->fix[0])
		gp_text_add(line, ". Fix: %s", first->cause->fix);
}

void gp_findings_free(struct gp_findings *findings)
{
	free(findings->items);
	*findings = (struct gp_findings){0};
}
