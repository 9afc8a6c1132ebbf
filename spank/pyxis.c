#include "spank/pyxis.h"

#include <stdio.h>
#include <string.h>

#include "common/base/words.h"

/* pyxis reads this, from 0.21 on, where --container-env is not given. */
#define KEPT_NAMES "PYXIS_CONTAINER_ENV"

/* Longer than any name that is passed to pyxis. */
#define NAME_SIZE 128

/* pyxis writes each name into a shell script, as ${NAME}. */
static bool suits_a_shell(const char *name)
{
	static const char letters[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";
	const size_t length = strspn(name, letters);

	return name[length] == '\0' && length < NAME_SIZE - 1 && !strchr("0123456789", name[0]);
}

static bool next_name(const char **cursor, char name[NAME_SIZE])
{
	struct gp_span item;

	return gp_list_next(cursor, &item) && snprintf(name, NAME_SIZE, "%.*s", GP_SPAN(item)) > 0;
}

static void remember(struct gp_vars *values, spank_t spank, const char *name)
{
	const char *const value = gp_job_variable(spank, name);

	if (value)
		gp_vars_set(values, name, value, GP_FROM_USER);
}

static void restore(const struct gp_vars *values, spank_t spank, const char *name)
{
	const struct gp_var *const var = gp_vars_find(values, name);

	if (var)
		spank_setenv(spank, name, var->value, 1);
	else if (!values->failed)
		spank_unsetenv(spank, name);
}

void gp_pyxis_prepare(struct gp_pyxis *pyxis, spank_t spank, const struct gpupod_node *node)
{
	const char *const theirs = gp_job_variable(spank, KEPT_NAMES);
	struct gp_text kept = {0};
	char name[NAME_SIZE];

	stat("/", &pyxis->host_root);
	for (const char *rest = gpupod_node_variable_names(node); next_name(&rest, name);) {
		if (!suits_a_shell(name))
			continue;
		gp_text_separate(&pyxis->names, ",");
		gp_text_put(&pyxis->names, name);
		remember(&pyxis->job_values, spank, name);
	}
	remember(&pyxis->job_values, spank, KEPT_NAMES);

	gp_text_add(&kept, "%s", theirs ? theirs : "");
	gp_text_separate(&kept, ",");
	gp_text_add(&kept, "%s", gp_text_string(&pyxis->names));
	if (!kept.failed && !pyxis->names.failed)
		spank_setenv(spank, KEPT_NAMES, kept.data, 1);
	gp_text_free(&kept);
}

static bool in_container(const struct gp_pyxis *pyxis)
{
	struct stat root;

	return stat("/", &root) == 0 &&
	       (root.st_dev != pyxis->host_root.st_dev || root.st_ino != pyxis->host_root.st_ino);
}

void gp_pyxis_cancel(const struct gp_pyxis *pyxis, spank_t spank)
{
	restore(&pyxis->job_values, spank, KEPT_NAMES);
}

void gp_pyxis_before_export(struct gp_pyxis *pyxis, spank_t spank)
{
	char name[NAME_SIZE];

	gp_pyxis_cancel(pyxis, spank);
	if (!in_container(pyxis))
		return;
	/* The image's values would pass for the user's. */
	for (const char *rest = pyxis->names.data; next_name(&rest, name);) {
		remember(&pyxis->image_values, spank, name);
		restore(&pyxis->job_values, spank, name);
	}
}

/*
 * A pyxis that runs later heeds only the user's own --container-env,
 * and we cannot see the result.
 */
static void warn_of_unkept(const struct gp_pyxis *pyxis, spank_t spank)
{
	struct spank_option option = {.name = "container-env", .has_arg = 1};
	struct gp_text unkept = {0};
	char name[NAME_SIZE];
	char *kept = NULL;

	if (spank_option_getopt(spank, &option, &kept) != ESPANK_SUCCESS || in_container(pyxis))
		return;
	for (const char *rest = pyxis->names.data; next_name(&rest, name);) {
		if (gp_job_variable(spank, name) && !gp_list_contains(kept, name))
			gp_text_add(&unkept, ",%s", name);
	}
	if (unkept.data)
		gp_job_say(spank,
			   "the image's own fabric variables, if it has any, will replace "
			   "gpupod's; add %s to --container-env",
			   unkept.data + 1);
	gp_text_free(&unkept);
}

void gp_pyxis_after_export(const struct gp_pyxis *pyxis, spank_t spank)
{
	for (size_t i = 0; i < pyxis->image_values.count; i++) {
		const struct gp_var *const var = &pyxis->image_values.items[i];

		spank_setenv(spank, var->name, var->value, 0);
	}
	if (gp_job_number(spank, "SLURM_PROCID") == 0)
		warn_of_unkept(pyxis, spank);
}
