#include "common/base/settings.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/base/words.h"

static const char *const no_yes[] = {"no", "yes", NULL};

static bool holds_string(const struct gp_setting *row)
{
	return row->type == GP_SETTING_TEXT || row->type == GP_SETTING_PATH ||
	       row->type == GP_SETTING_NAME || row->type == GP_SETTING_LIST;
}

static bool store_string(char **field, const char *value, struct gpupod_error *error)
{
	char *const copy = strdup(value);

	if (!copy)
		return gp_fail_memory(error);
	free(*field);
	*field = copy;
	return true;
}

/* A quote, semicolon or invisible character would become part of a name that then never matches. */
static bool check_words(const char *value, struct gpupod_error *error)
{
	for (const char *at = value; *at; at++) {
		if (strchr("\"';#=", *at))
			return gp_fail(error, "%c cannot be part of a name, at '%.32s'", *at, at);
		if ((unsigned char)*at > '~')
			return gp_fail(error,
				       "a name cannot hold a non-ASCII character, at '%.32s'", at);
	}
	return true;
}

static bool check_path(const char *value, struct gpupod_error *error)
{
	if (*value != '/' || value[strlen(value) - 1] == '/')
		return gp_fail(error, "'%.64s' is not a file's absolute path", value);
	for (const char *at = value; (at = strchr(at, '%')); at += 2) {
		if (at[1] != 'n' && at[1] != '%')
			return gp_fail(error, "'%.2s' is neither %%n, the node's name, nor %%%%",
				       at);
	}
	return true;
}

static bool store_list(char **field, const char *value, struct gpupod_error *error)
{
	struct gp_text list = {0};
	struct gp_span item;

	for (const char *rest = value; gp_list_next(&rest, &item);) {
		item = gp_unquoted(item);
		gp_text_separate(&list, ",");
		gp_text_append(&list, item.start, item.length);
	}

	const bool stored = list.failed       ? gp_fail_memory(error)
			    : list.length > 0 ? check_words(list.data, error) &&
							store_string(field, list.data, error)
					      : gp_fail(error, "the list has no item");
	gp_text_free(&list);
	return stored;
}

/* Without its sign, a number could be meant as a count. */
static bool store_share(struct gp_share *field, const char *value, struct gpupod_error *error)
{
	struct gp_span digits = gp_trimmed(value);
	const char *const sign = digits.start + strspn(digits.start, "0123456789");
	uint64_t percent;

	digits.length = (size_t)(sign - digits.start);
	if (!gp_span_equals(gp_trimmed(sign), "%") ||
	    !gp_parse_number(digits, 0, 100, &percent, error))
		return gp_fail(error, "'%.64s' is not a whole percentage from 0%% to 100%%", value);
	*field = (struct gp_share){.is_set = true, .percent = (uint32_t)percent};
	return true;
}

static bool store(const struct gp_setting *row, void *field, const char *value,
		  struct gpupod_error *error)
{
	uint64_t number;
	unsigned index;

	switch (row->type) {
	case GP_SETTING_TEXT:
		return store_string(field, value, error);
	case GP_SETTING_PATH:
		return check_path(value, error) && store_string(field, value, error);
	case GP_SETTING_NAME:
		if (strpbrk(value, ", \t"))
			return gp_fail(error, "'%.64s' is more than one name", value);
		return check_words(value, error) && store_string(field, value, error);
	case GP_SETTING_LIST:
		return store_list(field, value, error);
	case GP_SETTING_NUMBER:
		if (!gp_parse_number(gp_trimmed(value), 1, row->most, &number, error))
			return false;
		*(uint32_t *)field = (uint32_t)number;
		return true;
	case GP_SETTING_SHARE:
		return store_share(field, value, error);
	case GP_SETTING_YES_NO:
		if (!gp_parse_keyword(value, no_yes, &index, error))
			return false;
		*(bool *)field = index == 1;
		return true;
	case GP_SETTING_KEYWORD:
		return gp_parse_keyword(value, row->keywords, field, error);
	}
	return gp_fail(error, "unknown type of setting");
}

static const char *nearest_key(const struct gp_setting table[], const char *key)
{
	const char *nearest = table->key;

	for (const struct gp_setting *row = table; row->key; row++) {
		if (gp_edit_distance(key, row->key) < gp_edit_distance(key, nearest))
			nearest = row->key;
	}
	return nearest;
}

/* A guess helps only with a slip of the fingers. For any other word it would mislead. */
static bool refuse_key(const struct gp_setting table[], const char *key, struct gpupod_error *error)
{
	const char *const nearest = nearest_key(table, key);
	struct gp_text keys = {0};

	if (gp_edit_distance(key, nearest) <= strlen(nearest) / 2)
		return gp_fail(error, "unknown key '%.64s'; did you mean '%s'?", key, nearest);
	for (const struct gp_setting *row = table; row->key; row++) {
		gp_text_separate(&keys, ", ");
		gp_text_put(&keys, row->key);
	}
	gp_fail(error, "unknown key '%.64s'; this section takes %s", key, gp_text_string(&keys));
	gp_text_free(&keys);
	return false;
}

const struct gp_setting *gp_settings_find(const struct gp_setting table[], const char *key)
{
	while (table->key && strcasecmp(table->key, key) != 0)
		table++;
	return table->key ? table : NULL;
}

/* In "a","b" the quotes at the ends are no pair. */
static struct gp_span without_outer_quotes(const char *value)
{
	const struct gp_span whole = {value, strlen(value)};
	const struct gp_span inner = gp_unquoted(whole);

	return memchr(inner.start, *value, inner.length) ? whole : inner;
}

bool gp_settings_set(const struct gp_setting table[], void *target, gp_mask *given, const char *key,
		     const char *value, struct gpupod_error *error)
{
	const struct gp_setting *const row = gp_settings_find(table, key);
	const struct gp_span bare = without_outer_quotes(value);

	if (!row)
		return refuse_key(table, key, error);
	if (bare.length == 0)
		return true;

	const gp_mask bit = gp_bit((unsigned)(row - table));
	if (*given & bit)
		return gp_fail(error, "%s is given twice", row->key);

	char *const copy = strndup(bare.start, bare.length);
	const bool stored = copy ? store(row, (char *)target + row->offset, copy, error)
				 : gp_fail_memory(error);
	free(copy);
	*given |= stored ? bit : 0;
	return stored || gp_fail(error, "%s: %s", row->key, error->message);
}

const char *gp_settings_get(const struct gp_setting *row, const void *source)
{
	const void *const field = (const char *)source + row->offset;

	if (row->type == GP_SETTING_KEYWORD)
		return row->keywords[*(const unsigned *)field];
	if (row->type == GP_SETTING_YES_NO)
		return no_yes[*(const bool *)field];
	return holds_string(row) ? *(char *const *)field : NULL;
}

void gp_settings_pack(const struct gp_setting table[], const void *source, struct gp_text *packed)
{
	for (const struct gp_setting *row = table; row->key; row++) {
		if (holds_string(row))
			gp_text_pack(packed, gp_settings_get(row, source));
	}
}

bool gp_settings_unpack(const struct gp_setting table[], void *target, const char **cursor)
{
	bool good = true;

	for (const struct gp_setting *row = table; row->key; row++) {
		if (!holds_string(row))
			continue;

		char **const field = (void *)((char *)target + row->offset);
		const char *const value = gp_text_unpack(cursor);

		*field = *value ? strdup(value) : NULL;
		good &= *field || !*value;
	}
	return good;
}

void gp_settings_free(const struct gp_setting table[], void *target)
{
	for (const struct gp_setting *row = table; row->key; row++) {
		if (holds_string(row)) {
			char **const field = (void *)((char *)target + row->offset);

			free(*field);
			*field = NULL;
		}
	}
}
