#include "common/base/vars.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/words.h"

/* The index of the variable, or the count if there is none. */
static size_t position(const struct gp_vars *vars, const char *name)
{
	size_t i = 0;

	while (i < vars->count && strcmp(vars->items[i].name, name) != 0)
		i++;
	return i;
}

static void free_var(struct gp_var *var)
{
	free(var->name);
	free(var->value);
}

/* Takes `value`, which is NULL if its allocation failed. */
static void put(struct gp_vars *vars, const char *name, char *value, enum gp_origin origin)
{
	const size_t i = position(vars, name);
	struct gp_var var = {.name = strdup(name), .value = value, .origin = origin};
	struct gp_var *const items = reallocarray(vars->items, vars->count + 1, sizeof(*items));

	if (items)
		vars->items = items;
	if (!items || !var.name || !var.value) {
		free_var(&var);
		vars->failed = true;
		return;
	}
	if (i < vars->count)
		free_var(&items[i]);
	else
		vars->count++;
	items[i] = var;
}

void gp_vars_set(struct gp_vars *vars, const char *name, const char *value, enum gp_origin origin)
{
	put(vars, name, strdup(value), origin);
}

bool gp_vars_define(struct gp_vars *vars, const char *name, const char *value,
		    enum gp_origin origin, struct gpupod_error *error)
{
	const struct gp_span bare = gp_unquoted((struct gp_span){value, strlen(value)});

	if (*name == '\0' || strpbrk(name, " \t,"))
		return gp_fail(error, "'%.64s' is not a variable's name; write NAME = value", name);
	if (gp_vars_find(vars, name))
		return gp_fail(error, "%.64s is given twice", name);
	if (vars->count == GP_MAX_FILE_VARS)
		return gp_fail(error, "more than the limit of %d variables", GP_MAX_FILE_VARS);
	put(vars, name, strndup(bare.start, bare.length), origin);
	return !vars->failed || gp_fail_memory(error);
}

const struct gp_var *gp_vars_find(const struct gp_vars *vars, const char *name)
{
	const size_t i = position(vars, name);

	return i < vars->count ? &vars->items[i] : NULL;
}

/* No name is empty, so an empty one ends the list. */
void gp_vars_pack(const struct gp_vars *vars, struct gp_text *packed)
{
	for (size_t i = 0; i < vars->count; i++) {
		gp_text_pack(packed, vars->items[i].name);
		gp_text_pack(packed, vars->items[i].value);
		gp_text_append(packed, &(char){(char)vars->items[i].origin}, 1);
	}
	gp_text_pack(packed, NULL);
	packed->failed |= vars->failed;
}

void gp_vars_unpack(struct gp_vars *vars, const char **cursor)
{
	for (const char *name; *(name = gp_text_unpack(cursor)); ++*cursor) {
		const char *const value = gp_text_unpack(cursor);

		gp_vars_set(vars, name, value, (enum gp_origin)(unsigned char)**cursor);
	}
}

void gp_vars_remove(struct gp_vars *vars, const char *name)
{
	const size_t i = position(vars, name);

	if (i == vars->count)
		return;
	free_var(&vars->items[i]);
	vars->count--;
	memmove(&vars->items[i], &vars->items[i + 1], (vars->count - i) * sizeof(*vars->items));
}

void gp_vars_free(struct gp_vars *vars)
{
	for (size_t i = 0; i < vars->count; i++)
		free_var(&vars->items[i]);
	free(vars->items);
	*vars = (struct gp_vars){0};
}

const char *gp_environment_get(char *const environment[], const char *name)
{
	const size_t length = strlen(name);

	for (; environment && *environment; environment++) {
		/* A task asks some fifty times, and the first letter rules out most. */
		if (**environment == *name && strncmp(*environment, name, length) == 0 &&
		    (*environment)[length] == '=')
			return *environment + length + 1;
	}
	return NULL;
}

unsigned gp_environment_number(char *const environment[], const char *name)
{
	const char *const value = gp_environment_get(environment, name);
	struct gpupod_error ignored;
	uint64_t number;

	return value && gp_parse_number(gp_trimmed(value), 0, UINT32_MAX, &number, &ignored)
		       ? (unsigned)number
		       : 0;
}

const char *gp_origin_name(enum gp_origin origin)
{
	static const char *const names[] = {
		[GP_FROM_GPUPOD] = "gpupod",
		[GP_FROM_PROFILE] = "profile",
		[GP_FROM_SITE] = "site",
		[GP_FROM_USER] = "user",
		[GP_FROM_USERS_NCCL_CONF] = "user",
		[GP_FROM_NODES_NCCL_CONF] = "user",
	};

	return names[origin];
}
