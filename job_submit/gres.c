#include "job_submit/gres.h"

#include <ctype.h>
#include <string.h>

#include "cluster/slurm_abi.h"

static struct gp_span between(const char *start, const char *end)
{
	return (struct gp_span){start, (size_t)(end - start)};
}

/* Slurm looks for its prefix anywhere in an item, and from 23.11 does without the slash. */
static const char *after_prefix(struct gp_span item)
{
	const size_t length = strlen(GP_SLURM_SINCE(23, 11) ? "gres" : GP_GRES_PREFIX);
	const char *const end = item.start + item.length;

	for (const char *at = item.start; at + length <= end; at++) {
		if (memcmp(at, GP_GRES_PREFIX, length) == 0)
			return at + length + (GP_SLURM_SINCE(23, 11) && at[length] == '/');
	}
	return NULL;
}

/* What a suffix such as "k", "kib" or "kb" multiplies by; 0 if it is none. */
static uint64_t multiplier(struct gp_span suffix)
{
	static const char prefixes[] = "kmgtp";

	if (suffix.length == 0)
		return 1;

	const char *const prefix = strchr(prefixes, tolower((unsigned char)suffix.start[0]));
	const struct gp_span unit = {suffix.start + 1, suffix.length - 1};
	const bool decimal = gp_span_equals_ignoring_case(unit, "b");
	uint64_t value = 1;

	if (!prefix || !(decimal || unit.length == 0 || gp_span_equals_ignoring_case(unit, "ib")))
		return 0;
	for (const char *step = prefixes; step <= prefix; step++)
		value *= decimal ? 1000 : 1024;
	return value;
}

/*
 * Reads `word` if it is a count. What some releases take for a count and others for a type, such
 * as "+4" or a bare "k", is a count with a fault.
 */
static bool read_count(struct gp_span word, struct gp_gres *gres)
{
	const char *const end = word.start + word.length;
	const char *at = word.start;
	uint64_t value = 0;

	for (; at < end && isdigit((unsigned char)*at); at++)
		value = value > UINT32_MAX ? value : value * 10 + (uint64_t)(*at - '0');

	const uint64_t factor = multiplier(between(at, end));
	if (at == word.start && (factor || isspace((unsigned char)*at) || strchr("+-", *at)))
		gres->fault = "its count is not a whole number";
	else if (!factor)
		return false;
	else if (__builtin_mul_overflow(value, factor, &gres->count))
		gres->fault = "its count is too large";
	return true;
}

static void parse(struct gp_span text, struct gp_gres *gres)
{
	const char *end = text.start + text.length;
	const char *const equals = memrchr(text.start, '=', text.length);
	const char *const last = equals ? equals : memrchr(text.start, ':', text.length);

	*gres = (struct gp_gres){.text = text, .count = 1};
	const bool counted = last && read_count(between(last + 1, end), gres);
	if (counted)
		end = last;

	const char *const colon = memchr(text.start, ':', (size_t)(end - text.start));
	gres->name = between(text.start, colon ? colon : equals ? equals : end);
	gres->type = between(colon ? colon + 1 : end, end);

	/* Slurm stops reading at a nameless item, so it would never see the GPUs after one. */
	struct gp_gres number;
	if (isdigit((unsigned char)*text.start) && read_count(gres->name, &number))
		gres->name.length = 0;
	if (gres->name.length == 0)
		gres->fault = "it has no name";
	else if (!counted && last && (equals || last != colon))
		gres->fault = "its count is not a whole number";
	else if (colon && gres->type.length == 0)
		gres->fault = "its type is empty";
}

static bool next_item(const char **cursor, struct gp_span *item)
{
	if (!*cursor || !**cursor)
		return false;

	const char *const end = strchrnul(*cursor, ',');
	*item = between(*cursor, end);
	*cursor = end + (*end == ',');
	return true;
}

static bool read_item(struct gp_span item, struct gp_gres *gres)
{
	const char *const start = after_prefix(item);
	const char *const end = item.start + item.length;

	if (!start || start == end)
		return false;
	parse(between(start, end), gres);
	return true;
}

bool gp_gres_next(const char **cursor, struct gp_gres *gres)
{
	for (struct gp_span item; next_item(cursor, &item);) {
		if (read_item(item, gres))
			return true;
	}
	return false;
}

bool gp_gres_mentions(const char *list, const char *gres)
{
	const size_t length = strcspn(gres, ":");

	for (struct gp_gres item; gp_gres_next(&list, &item);) {
		if (item.name.length == length && memcmp(item.name.start, gres, length) == 0)
			return true;
	}
	return false;
}

void gp_gres_copy_without_gpus(const char *list, struct gp_text *copy)
{
	struct gp_gres gres;

	for (struct gp_span item; next_item(&list, &item);) {
		if (item.length == 0 ||
		    (read_item(item, &gres) && gp_span_equals(gres.name, "gpu")))
			continue;
		gp_text_separate(copy, ",");
		gp_text_append(copy, item.start, item.length);
	}
}

bool gp_gres_find_gpus(const char *list, struct gp_gres *gpus)
{
	bool found = false;

	for (struct gp_gres item; gp_gres_next(&list, &item);) {
		if (!item.fault && item.count && gp_span_equals(item.name, "gpu")) {
			*gpus = item;
			found = true;
		}
	}
	return found;
}
