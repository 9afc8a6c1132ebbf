#include "cli/history/query.h"

#include <stdio.h>

#include "common/base/array.h"
#include "common/base/text.h"

/* Cuts `text` at the first `mark`, and returns whether it has one. */
static bool cut(struct gp_span *text, char mark, struct gp_span *rest)
{
	const char *const at = memchr(text->start, mark, text->length);

	if (!at)
		return false;
	*rest = (struct gp_span){at + 1, text->length - (size_t)(at + 1 - text->start)};
	text->length = (size_t)(at - text->start);
	return true;
}

static bool read_number(struct gp_span text, uint64_t *number)
{
	struct gpupod_error ignored;

	return gp_parse_number(text, 0, UINT32_MAX, number, &ignored);
}

static bool read_step(struct gp_span text, struct gp_query *query)
{
	static const char *const names[] = {"batch", "interactive", "extern"};
	uint64_t number;

	for (size_t i = 0; i < GP_LENGTH(names); i++) {
		if (gp_span_equals_ignoring_case(text, names[i]))
			return gp_copy_string(query->step, sizeof(query->step), names[i]);
	}
	if (!read_number(text, &number))
		return false;
	snprintf(query->step, sizeof(query->step), "%u", (unsigned)number);
	return true;
}

bool gp_query_parse(const char *text, struct gp_query *query, struct gpupod_error *error)
{
	struct gp_span head = gp_trimmed(text);
	struct gp_span step;
	struct gp_span part;
	uint64_t job;
	uint64_t index = 0;

	*query = (struct gp_query){0};

	const bool has_step = cut(&head, '.', &step);
	const bool is_task = cut(&head, '_', &part);
	const bool is_component = !is_task && cut(&head, '+', &part);
	if (!read_number(head, &job) || (has_step && !read_step(step, query)) ||
	    ((is_task || is_component) && !read_number(part, &index)) ||
	    (is_component && job + index > UINT32_MAX))
		return gp_fail(
			error,
			"'%.64s' is not a job, such as 123, 123.0, 123.batch, 123_4 or 123+1",
			text);
	/* Slurm numbers the components of a heterogeneous job one after another. */
	query->job = (uint32_t)(is_component ? job + index : job);
	snprintf(query->digits, sizeof(query->digits), "%u", query->job);
	if (is_task)
		snprintf(query->task, sizeof(query->task), "%u_%u", query->job, (unsigned)index);
	return true;
}

bool gp_query_wants_job(const struct gp_query *query, uint64_t job, struct gp_span array)
{
	struct gp_span index;

	if (*query->task)
		return gp_span_equals(array, query->task);
	return job == query->job ||
	       (cut(&array, '_', &index) && gp_span_equals(array, query->digits));
}

bool gp_query_wants_step(const struct gp_query *query, struct gp_span step)
{
	return !*query->step || gp_span_equals(step, query->step);
}
