#include "cli/node_options.h"

#include <string.h>

#include "common/health/recording.h"

static bool accept_root(struct gp_cli_node *target, const char *path, struct gpupod_error *error)
{
	struct gp_root root;

	if (!gp_root_open(&root, path, error))
		return false;
	gp_root_close(&root);
	target->topology = strcmp(path, "/") == 0 ? NULL : path;
	return true;
}

bool gp_cli_node_accept(struct gp_cli_node *target, int id, const char *value,
			struct gpupod_error *error)
{
	switch ((enum gp_node_option)id) {
	case GP_NODE_OPTION_CONFIG:
		target->config_path = value;
		break;
	case GP_NODE_OPTION_TOPOLOGY:
		target->topology = value;
		break;
	case GP_NODE_OPTION_PROFILE:
		target->profile = value;
		break;
	case GP_NODE_OPTION_NCCL_TOPOLOGY:
		target->nccl_topology = value;
		break;
	case GP_NODE_OPTION_ROOT:
		return accept_root(target, value, error);
	}
	return *value || gp_fail(error, "the value is empty");
}

static bool override(struct gp_config *config, const char *key, const char *value,
		     struct gpupod_error *error)
{
	return !value || gp_config_set_node_key(config, key, value, error);
}

bool gp_cli_node_open(struct gp_cli_node *target, struct gpupod_error *error)
{
	if (gp_cli_load_config(target->config_path, &target->config, error) &&
	    override(&target->config, "topology", target->topology, error) &&
	    override(&target->config, "profile", target->profile, error) &&
	    override(&target->config, "nccl_topology", target->nccl_topology, error))
		target->node = gp_node_open(&target->config, error);
	return target->node;
}

bool gp_cli_node_open_root(struct gp_cli_node *target, struct gpupod_error *error)
{
	if (!gp_cli_node_open(target, error))
		return false;
	if (target->node->source == GP_NODE_XML)
		return gp_fail(error, "%s is only another machine's layout; this needs a capture",
			       target->config.node.topology);
	return target->node->source == GP_NODE_LIVE ||
	       gp_recording_is_supported(target->node, error);
}

void gp_cli_node_close(struct gp_cli_node *target)
{
	gp_node_close(target->node);
	gp_config_free(&target->config);
}
