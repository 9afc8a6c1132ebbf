#include "cli/monitor/faults.h"

#include "common/base/words.h"
#include "common/health/check.h"
#include "common/health/health.h"

#define SEPARATOR ": "
#define HELD "; drained twice in a day, so it stays drained until resumed by hand"
#define LONGEST_DESCRIPTION (GP_REASON_SIZE - (int)sizeof(HELD))

bool gp_is_same_part(const struct gp_part *a, const struct gp_part *b)
{
	return strcmp(a->check, b->check) == 0 && strcmp(a->subject, b->subject) == 0;
}

const struct gp_result *gp_first_failure(const struct gp_results *results)
{
	gp_for_each_result (result, results) {
		if (result->status == GPUPOD_FAIL)
			return result;
	}
	return NULL;
}

/* NULL stands for any subject. */
static bool says(const struct gp_results *results, const char *check, const char *subject,
		 enum gpupod_status status)
{
	gp_for_each_result (result, results) {
		if (result->status == status && strcmp(result->part.check, check) == 0 &&
		    (!subject || strcmp(result->part.subject, subject) == 0))
			return true;
	}
	return false;
}

bool gp_still_fails(const struct gp_part *part, const struct gp_results *results)
{
	return says(results, part->check, part->subject, GPUPOD_FAIL);
}

void gp_faults_add(struct gp_faults *faults, const struct gp_part *part)
{
	for (size_t i = 0; i < faults->count; i++) {
		if (gp_is_same_part(&faults->parts[i], part))
			return;
	}
	if (faults->count < GP_MAX_FAULTS)
		faults->parts[faults->count++] = *part;
}

/*
 * Checks pass over a rail whose state is not known, and gpu-count over a GPU of which NVML says
 * nothing. Only rdma-port and gpu-health then tell.
 */
static bool is_hidden(const struct gp_part *part, const struct gp_results *results)
{
	if (says(results, part->check, part->subject, GPUPOD_OK) ||
	    says(results, part->check, part->subject, GPUPOD_WARN))
		return says(results, part->check, part->subject, GPUPOD_UNKNOWN);
	return says(results, part->check, NULL, GPUPOD_UNKNOWN) ||
	       says(results, strcmp(part->check, "gpu-count") == 0 ? "gpu-health" : "rdma-port",
		    part->subject, GPUPOD_UNKNOWN);
}

bool gp_is_healthy(const struct gp_results *results, const struct gp_faults *faults)
{
	for (size_t i = 0; i < faults->count; i++) {
		if (is_hidden(&faults->parts[i], results))
			return false;
	}
	return results->count > 0 && !gp_first_failure(results);
}

static const char *name_of(const struct gp_part *part)
{
	return strcmp(part->subject, GP_WHOLE_NODE) == 0 ? part->check : part->subject;
}

/* `sinfo -R` shows 20 characters, so the part comes first. A PCI address just fits. */
void gp_reason_write(const struct gp_result *first, const struct gp_results *results, bool is_held,
		     char reason[GP_REASON_SIZE])
{
	const char *const name = name_of(&first->part);
	struct gp_text others = {0};
	struct gp_text text = {0};

	gp_text_add(&text, GP_REASON_PREFIX " %s" SEPARATOR, name);
	if (name != first->part.check)
		gp_text_add(&text, "%s" SEPARATOR, first->part.check);
	gp_text_put(&text, first->detail);
	gp_for_each_result (result, results) {
		const char *const other = name_of(&result->part);

		if (result->status == GPUPOD_FAIL && strcmp(other, name) != 0 &&
		    !gp_list_contains(others.data, other))
			gp_text_add(&others, "%s%s", others.length ? ", " : "; also ", other);
	}
	gp_text_put(&text, gp_text_string(&others));
	gp_format_line(reason, GP_REASON_SIZE, "%.*s%s", LONGEST_DESCRIPTION, gp_text_string(&text),
		       is_held ? HELD : "");
	gp_text_free(&others);
	gp_text_free(&text);
}

static bool next_field(const char **rest, struct gp_span *field)
{
	const char *const end = strstr(*rest, SEPARATOR);

	if (!end)
		return false;
	*field = (struct gp_span){*rest, (size_t)(end - *rest)};
	*rest = end + strlen(SEPARATOR);
	return true;
}

bool gp_reason_read(const char *reason, struct gp_part *part)
{
	struct gp_span subject = gp_trimmed(GP_WHOLE_NODE);
	struct gp_span check;

	if (!next_field(&reason, &check) || !gp_span_equals(check, "gpupod") ||
	    !next_field(&reason, &check))
		return false;
	if (!gp_health_has_check(check)) {
		subject = check;
		if (!next_field(&reason, &check) || !gp_health_has_check(check))
			return false;
	}
	gp_format_line(part->check, sizeof(part->check), "%.*s", GP_SPAN(check));
	gp_format_line(part->subject, sizeof(part->subject), "%.*s", GP_SPAN(subject));
	return true;
}

bool gp_reason_holds(const char *reason)
{
	return strstr(reason, HELD);
}
