#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/capture/facts.h"
#include "cli/node_options.h"
#include "common/health/capture/copy.h"
#include "common/health/health.h"
#include "common/topology/discover.h"

static const char help[] =
	"Usage: gpupod capture [OPTION]... DIR\n"
	"Saves in the new folder DIR what 'check --root DIR' and 'plan --topology DIR' need to\n"
	"replay this node. It holds no serial number, UUID, host name or network address.\n"
	"Run it as root, who alone can read ACS.\n\n" GP_ROOT_OPTIONS_HELP;

static bool accept_option(void *target, int id, const char *value, struct gpupod_error *error)
{
	return gp_cli_node_accept(target, id, value, error);
}

static bool write_layout(const struct gp_cli_node *target, struct gp_folder *folder)
{
	const struct gp_node *const node = target->node;
	const char *const given = target->config.node.topology;
	struct gp_text path = {0};
	struct gp_text xml = {0};

	/* A partial tree's layout is read from its files again. */
	if (node->machine.core_count == 0)
		return true;
	if (given && node->source == GP_NODE_LIVE)
		gp_text_add(&path, "%s", given);
	else if (given && gp_root_access(&node->root, F_OK, GP_CAPTURE_TOPOLOGY))
		gp_text_add(&path, "%s/" GP_CAPTURE_TOPOLOGY, given);

	const bool good =
		gp_discover_export(path.data ? NULL : given, path.data, &xml, &folder->error);
	gp_text_free(&path);
	gp_filter_lines(&xml, gp_keep_hwloc_xml);
	if (good)
		gp_folder_text(folder, GP_CAPTURE_TOPOLOGY, &xml);
	gp_text_free(&xml);
	return good;
}

/* In a virtual machine, only NCCL's topology file pairs GPUs with rails. */
static void write_nccl_topology(const struct gp_scope *scope, struct gp_folder *folder)
{
	const char *const paths[] = {gp_scope_chosen(scope, "NCCL_TOPO_FILE"),
				     scope->node->profile.nccl_topology};

	for (size_t i = 0; i < GP_LENGTH(paths); i++) {
		if (paths[i])
			gp_capture_matching(&scope->node->root, paths[i], gp_keep_nccl_topology,
					    folder);
	}
}

static void write_entries(const struct gp_node *node, struct gp_span path, const char *pattern,
			  struct gp_folder *folder)
{
	char full[PATH_MAX];

	if (snprintf(full, sizeof(full), "%.*s%s", GP_SPAN(path), pattern) < (int)sizeof(full))
		gp_capture_matching(&node->root, full, gp_keep_nothing, folder);
}

/* The vendor's script, and the names of what else the profile looks for. */
static void write_profile_files(const struct gp_node *node, struct gp_folder *folder)
{
	const struct gp_profile *const profile = &node->profile;
	const char *rest = profile->required_paths;

	if (profile->env_script)
		gp_capture_matching(&node->root, profile->env_script, gp_keep_all, folder);
	if (profile->library_dir)
		write_entries(node, gp_trimmed(profile->library_dir), "/" GP_NCCL_PLUGIN_STEM "*",
			      folder);
	for (struct gp_span path; gp_list_next(&rest, &path);) {
		write_entries(node, path, "", folder);
		write_entries(node, path, "/*", folder);
	}
}

/* The node is saved as it is for everyone: without this user's settings, and for every check. */
static bool write_capture(const struct gp_cli_node *target, struct gp_folder *folder)
{
	static const struct gp_config no_config;
	const struct gp_node *const node = target->node;
	struct gp_user user = {0};
	const struct gp_scope scope = gp_scope_whole_node(&no_config, node, &user);
	struct gp_facts *facts = NULL;

	if (write_layout(target, folder) && gp_user_read(&user, NULL, &node->root, &folder->error))
		facts = gp_health_read(&scope, &folder->error);
	if (facts) {
		gp_health_read_as_user(&scope, facts);
		gp_capture_files(&node->root, folder);
		write_nccl_topology(&scope, folder);
		write_profile_files(node, folder);
		gp_capture_digests(facts, folder);
		gp_capture_recording(node, facts, folder);
	}

	const bool good = facts && !folder->failed;
	free(facts);
	gp_user_free(&user);
	return good;
}

static enum gp_exit capture(const struct gp_cli_node *target, const char *path)
{
	struct gp_folder folder;
	enum gp_exit status = GP_EXIT_FINE;

	if (!gp_folder_create(&folder, path))
		status = gp_cli_refuse("%s", folder.error.message);
	else if (!write_capture(target, &folder))
		status = gp_cli_refuse("the capture in %s is incomplete: %s", path,
				       folder.error.message);
	else
		printf("Saved in %s. To send it, pack it with tar, which keeps its links.\n", path);
	gp_folder_close(&folder);
	return status;
}

enum gp_exit gp_cli_capture(int argc, char *argv[])
{
	static const struct option options[] = {GP_ROOT_OPTIONS, {0}};
	static const struct gp_cli_syntax syntax = {
		.help = help,
		.options = options,
		.takes_operands = true,
		.accept = accept_option,
	};
	struct gp_cli_node target = {0};
	struct gpupod_error error;
	enum gp_exit status;

	if (!gp_cli_parse(argc, argv, &syntax, &target, &status))
		return status;
	if (optind != argc - 1)
		return gp_cli_refuse("capture needs one new folder, after any options: "
				     "gpupod capture node-capture");
	if (gp_cli_node_open_root(&target, &error))
		status = capture(&target, argv[optind]);
	else
		status = gp_cli_refuse("%s", error.message);
	gp_cli_node_close(&target);
	return status;
}
