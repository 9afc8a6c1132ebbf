#include "common/launch/profile_variables.h"

#include <errno.h>
#include <string.h>

#include "common/profile/env_script.h"
#include "common/profile/placeholders.h"

#define LIBRARY_PATH "LD_LIBRARY_PATH"

/* Slurm knows which GPUs a task has, and library_dir stands for the search path. */
static bool script_may_set(const struct gp_vars *env, const char *name)
{
	const struct gp_var *const present = gp_vars_find(env, name);

	return !gp_list_contains("CUDA_VISIBLE_DEVICES PATH " LIBRARY_PATH, name) &&
	       !(present && present->origin == GP_FROM_SITE);
}

/* What only a shell could work out, such as the rails' names, stays as the profile has it. */
static void merge_script(struct gp_node *node, const struct gp_env_script *script)
{
	struct gp_vars *const env = &node->profile.env;
	struct gp_text unread = {0};

	for (size_t i = 0; i < script->exported.count; i++) {
		const char *const name = script->exported.items[i].name;
		const struct gp_var *const settled = gp_vars_find(&script->values, name);

		if (!script_may_set(env, name))
			continue;
		if (settled)
			gp_vars_set(env, name, settled->value, GP_FROM_PROFILE);
		else if (!gp_vars_find(env, name))
			gp_text_add(&unread, "%s%s", unread.length ? ", " : "", name);
	}
	for (size_t i = 0; i < script->unset.count; i++) {
		if (script_may_set(env, script->unset.items[i].name))
			gp_vars_remove(env, script->unset.items[i].name);
	}
	if (unread.length > 0)
		gp_fail(&node->warning,
			"%s needs a shell to work out %s, so tasks go without; source the script, "
			"or give the values in a site profile",
			node->profile.env_script, gp_text_string(&unread));
	gp_text_free(&unread);
}

void gp_profile_take_script(struct gp_node *node)
{
	const struct gp_profile *const profile = &node->profile;
	struct gp_env_script script = {0};
	struct gp_text text = {0};
	struct gpupod_error error;

	if (!profile->env_script)
		return;
	if (profile->library_dir)
		gp_vars_set(&script.values, "NCCL_LIB_DIR", profile->library_dir, GP_FROM_PROFILE);

	const bool read = gp_root_read_all(&node->root, profile->env_script, GP_SCRIPT_MAX_BYTES,
					   &text, &error);

	if (read && gp_env_script_read(&script, profile->env_script, gp_text_string(&text),
				       text.length, &error))
		merge_script(node, &script);
	else if (read || errno != ENOENT)
		gp_fail(&node->warning, "%s; the profile's own values are used", error.message);
	gp_env_script_free(&script);
	gp_text_free(&text);
}

bool gp_profile_serves(const struct gp_profile *profile, unsigned job_nodes)
{
	return !profile->multi_node_only || job_nodes > 1;
}

void gp_profile_variables(const struct gp_export_context *context, struct gp_vars *vars)
{
	const struct gp_node *const node = context->node;
	const struct gp_vars *const env = &node->profile.env;
	const char *const job_id = gp_environment_get(context->user->environment, "SLURM_JOB_ID");
	const struct gp_placeholders values = {
		.ports = &node->ports,
		.library_dir = node->profile.library_dir,
		.nccl_topology = *node->nccl_topology ? node->nccl_topology : NULL,
		.job_id = job_id ? job_id : "JOBID",
	};

	if (!gp_profile_serves(&node->profile, context->job_nodes))
		return;
	vars->failed |= env->failed;
	for (size_t i = 0; i < env->count; i++) {
		const struct gp_var *const var = &env->items[i];
		struct gp_text value = {0};

		if (!*var->value)
			gp_vars_remove(vars, var->name);
		else if (gp_placeholders_fill(var->value, &values, &value))
			gp_vars_set(vars, var->name, gp_text_string(&value), var->origin);
		vars->failed |= value.failed;
		gp_text_free(&value);
	}
}

static bool path_holds(const char *path, const char *folder)
{
	for (const char *at = path; *at; at += *at == ':') {
		const struct gp_span item = {at, strcspn(at, ":")};

		if (gp_span_equals(item, folder))
			return true;
		at += item.length;
	}
	return false;
}

void gp_profile_add_libraries(const struct gp_export_context *context, struct gp_vars *vars)
{
	const struct gp_profile *const profile = &context->node->profile;
	const struct gp_var *const chosen = gp_vars_find(vars, LIBRARY_PATH);
	const char *const rest =
		chosen ? chosen->value
		       : gp_environment_get(context->user->environment, LIBRARY_PATH);
	const struct gp_var *const site = gp_vars_find(context->site, LIBRARY_PATH);
	struct gp_text path = {0};

	if (!profile->library_dir || !gp_profile_serves(profile, context->job_nodes) ||
	    (site && !*site->value) || (rest && path_holds(rest, profile->library_dir)))
		return;
	/* An empty item would stand for the working directory. */
	gp_text_add(&path, "%s%s%s", profile->library_dir, rest && *rest ? ":" : "",
		    rest ? rest : "");
	vars->failed |= path.failed;
	gp_vars_set(vars, LIBRARY_PATH, gp_text_string(&path), GP_FROM_PROFILE);
	gp_text_free(&path);
}
