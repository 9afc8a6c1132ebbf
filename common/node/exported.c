#include "common/node/exported.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/base/words.h"

#define RECORD "GPUPOD_EXPORTED"

/* It bounds the work that a forged record can cause. */
#define LONGEST_RECORD 65536

static uint32_t hash_of(const char *value)
{
	return (uint32_t)gp_hash_string(0, value);
}

static const char *record_of(char *const environment[])
{
	const char *const record = gp_environment_get(environment, RECORD);

	return record && strnlen(record, LONGEST_RECORD) < LONGEST_RECORD ? record : NULL;
}

/* NAME=hash. The hash stays text, as most entries are only passed over. */
struct entry {
	struct gp_span name;
	const char *hash;
};

static bool next_entry(const char **cursor, struct entry *entry)
{
	for (struct gp_span item; gp_list_next(cursor, &item);) {
		const char *const equals = memchr(item.start, '=', item.length);

		if (equals) {
			entry->name = (struct gp_span){item.start, (size_t)(equals - item.start)};
			entry->hash = equals + 1;
			return true;
		}
	}
	return false;
}

static bool holds(char *const environment[], const char *name, const char *hash)
{
	const char *const value = gp_environment_get(environment, name);

	return value && hash_of(value) == strtoul(hash, NULL, 16);
}

bool gp_was_exported(char *const environment[], const char *name)
{
	struct entry entry;

	for (const char *rest = record_of(environment); next_entry(&rest, &entry);) {
		if (gp_span_equals(entry.name, name))
			return holds(environment, name, entry.hash);
	}
	return false;
}

static void find_stale(char *const environment[], const struct gp_vars *vars, struct gp_vars *stale)
{
	struct entry entry;

	for (const char *rest = record_of(environment); next_entry(&rest, &entry);) {
		char *const name = strndup(entry.name.start, entry.name.length);
		const struct gp_var *const fresh = name ? gp_vars_find(vars, name) : NULL;

		if (!name)
			stale->failed = true;
		else if ((!fresh || fresh->origin == GP_FROM_USER) &&
			 holds(environment, name, entry.hash))
			gp_vars_set(stale, name, "", GP_FROM_GPUPOD);
		free(name);
	}
}

/* `refused` keeps the name of the first variable that could not be set. */
static bool set(const struct gp_environment_editor *editor, const char *name, const char *value,
		const char **refused)
{
	const bool is_set = editor->set(editor->context, name, value);

	if (!is_set && !*refused)
		*refused = name;
	return is_set;
}

static bool replace(const struct gp_vars *stale, const struct gp_vars *vars,
		    const struct gp_environment_editor *editor, struct gpupod_error *error)
{
	struct gp_text record = {0};
	const char *refused = NULL;

	for (size_t i = 0; i < stale->count; i++)
		set(editor, stale->items[i].name, NULL, &refused);
	for (size_t i = 0; i < vars->count; i++) {
		const struct gp_var *const var = &vars->items[i];

		if (var->origin == GP_FROM_USER || !set(editor, var->name, var->value, &refused))
			continue;
		/* The user's own folders are in it too, so no later step may unset it. */
		if (strcmp(var->name, "LD_LIBRARY_PATH") == 0)
			continue;
		gp_text_separate(&record, ",");
		gp_text_add(&record, "%s=%" PRIx32, var->name, hash_of(var->value));
	}
	if (record.failed)
		refused = RECORD;
	else
		set(editor, RECORD, record.data, &refused);
	gp_text_free(&record);
	return !refused || gp_fail(error, "cannot set %s", refused);
}

bool gp_export(char *const environment[], const struct gp_vars *vars,
	       const struct gp_environment_editor *editor, struct gpupod_error *error)
{
	struct gp_vars stale = {0};

	find_stale(environment, vars, &stale);

	const bool good = stale.failed || vars->failed
				  ? gp_fail(error, "cannot set the task's variables: out of memory")
				  : replace(&stale, vars, editor, error);
	gp_vars_free(&stale);
	return good;
}
