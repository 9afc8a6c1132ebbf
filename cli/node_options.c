#include "cli/node_options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool accept_root(struct gp_cli_node *target, const char *path, struct gpupod_error *error)
{
	struct stat status;

	errno = ENOTDIR;
	if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
		return gp_fail(error, "%s: %s", path, strerror(errno));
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

static bool override(struct gpupod_config *config, const char *key, const char *value,
		     struct gpupod_error *error)
{
	return !value || gpupod_config_set(config, key, value, error);
}

bool gp_cli_node_configure(struct gp_cli_node *target, struct gpupod_error *error)
{
	const char *const arguments = target->config_path ? NULL : getenv(GP_PLUGSTACK_VARIABLE);

	target->config = gpupod_config_load(target->config_path, arguments, target->flags, error);
	return target->config && override(target->config, "topology", target->topology, error) &&
	       override(target->config, "profile", target->profile, error) &&
	       override(target->config, "nccl_topology", target->nccl_topology, error);
}

bool gp_cli_node_open(struct gp_cli_node *target, struct gpupod_error *error)
{
	if (gp_cli_node_configure(target, error))
		target->node = gpupod_node_open(target->config, error);
	return target->node;
}

void gp_cli_node_close(struct gp_cli_node *target)
{
	gpupod_node_close(target->node);
	gpupod_config_free(target->config);
}
