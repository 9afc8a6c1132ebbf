#include <stdio.h>
#include <unistd.h>

#include "cli/inspect/commands.h"
#include "cli/node_options.h"
#include "common/health/health.h"
#include "common/launch/handles.h"
#include "common/node/capture/write.h"

static const char help[] =
	"Usage: gpupod capture [OPTION]... DIR\n"
	"Saves in the new folder DIR what 'check --root DIR' and 'plan --topology DIR' need to\n"
	"replay this node. It holds no serial number, UUID, host name or network address.\n"
	"Run it as root, who alone can read ACS.\n\n" GP_ROOT_OPTIONS_HELP;

static bool accept_option(void *target, int id, const char *value, struct gpupod_error *error)
{
	return gp_cli_node_accept(target, id, value, error);
}

struct source {
	const struct gpupod_node *node;
	const struct gp_facts *facts;
	struct gp_folder *folder;
};

/* Runs in a child, as a file of the node's may hang. */
static bool write_files(struct gp_child *child, const void *input, void *result,
			struct gpupod_error *error)
{
	const struct source *const source = input;
	struct gp_capture capture = {
		.child = child, .node = source->node->hardware, .folder = source->folder};

	(void)result;
	gp_capture_node(child, capture.node, &source->node->config->keys.node, capture.folder);
	gp_recording_start(&capture);
	gp_facts_capture(source->facts, &capture);
	gp_recording_finish(&capture);
	*error = capture.folder->error;
	return !capture.folder->failed;
}

/* The node is saved as it is for everyone: without this user's settings, and for every check. */
static bool write_capture(const struct gpupod_node *node, struct gp_folder *folder)
{
	static const struct gp_config no_config;
	const struct gp_host *const host = &node->config->host;
	struct gpupod_error *const error = &folder->error;
	struct gp_user user;

	if (!gp_user_read(&user, NULL, node->hardware, NULL, NULL, error))
		return false;

	const struct gp_scope scope = gp_scope_whole_node(&no_config, node->hardware, &user);
	struct gp_facts *const first = gp_health_read(&scope, host, error);
	struct gp_facts *const all =
		first ? gp_health_read_as_user(&scope, host, first, error) : NULL;
	const struct gp_child_work work = {
		.first = {.name = "the node", .key = node->hardware->key},
		.run = write_files,
		.input = &(struct source){node, all, folder}};
	const bool written = all && gp_child_run(host, &work, NULL, NULL, error) == GP_CHILD_DONE;

	gp_facts_free(all);
	gp_facts_free(first);
	gp_user_free(&user);
	return written;
}

static enum gp_exit capture(const struct gp_cli_node *target, const char *path)
{
	struct gp_folder folder;
	enum gp_exit status = GP_EXIT_FINE;

	if (!gp_folder_create(&folder, path))
		status = gp_cli_refuse("%s", folder.error.message);
	else if (!write_capture(target->node, &folder))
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
	struct gp_cli_node target = {.flags = GPUPOD_RETRY};
	struct gpupod_error error;
	enum gp_exit status;

	if (!gp_cli_parse(argc, argv, &syntax, &target, &status))
		return status;
	if (optind != argc - 1)
		return gp_cli_refuse("capture needs one new folder, after any options: "
				     "gpupod capture node-capture");
	if (gp_cli_node_open(&target, &error) && gp_node_can_be_checked(target.node, &error))
		status = capture(&target, argv[optind]);
	else
		status = gp_cli_refuse("%s", error.message);
	gp_cli_node_close(&target);
	return status;
}
