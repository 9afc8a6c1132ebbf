/* The options by which a command is told which node to look at. */
#ifndef GPUPOD_CLI_NODE_OPTIONS_H
#define GPUPOD_CLI_NODE_OPTIONS_H

#include "cli/command.h"
#include "common/config/options.h"

/* A command's own ids stay below these. */
enum gp_node_option {
	GP_NODE_OPTION_CONFIG = 1000,
	GP_NODE_OPTION_TOPOLOGY,
	GP_NODE_OPTION_PROFILE,
	GP_NODE_OPTION_NCCL_TOPOLOGY,
	GP_NODE_OPTION_ROOT,
};

/* clang-format off */
#define GP_NODE_OPTIONS \
	{"config", required_argument, NULL, GP_NODE_OPTION_CONFIG}, \
	{"topology", required_argument, NULL, GP_NODE_OPTION_TOPOLOGY}, \
	{"profile", required_argument, NULL, GP_NODE_OPTION_PROFILE}, \
	{"nccl-topology", required_argument, NULL, GP_NODE_OPTION_NCCL_TOPOLOGY}
/* For the commands that read more of a node than its layout. */
#define GP_ROOT_OPTIONS {"root", required_argument, NULL, GP_NODE_OPTION_ROOT}, GP_NODE_OPTIONS
/* clang-format on */

#define GP_NODE_OPTIONS_HELP                                                                       \
	"  --topology FILE      an hwloc XML file or a capture, in place of this "                 \
	"node\n" GP_PLATFORM_OPTIONS_HELP
#define GP_ROOT_OPTIONS_HELP                                                                       \
	"  --root DIR           a capture, or a copy of a node's files, in place of this "         \
	"node\n" GP_PLATFORM_OPTIONS_HELP
#define GP_PLATFORM_OPTIONS_HELP                                                                   \
	"  --profile NAME       the platform, in place of the one detected\n"                      \
	"  --nccl-topology FILE a cloud's NCCL topology file, which pairs GPUs and NICs\n"         \
	"  --config FILE        in place of the gpupod.conf beside slurm.conf\n"

/* Starts as {0}. */
struct gp_cli_node {
	const char *config_path;
	const char *topology;
	const char *profile;
	const char *nccl_topology;
	unsigned flags; /* for gpupod_config_load() */
	struct gpupod_config *config;
	struct gpupod_node *node;
};

bool gp_cli_node_accept(struct gp_cli_node *target, int id, const char *value,
			struct gpupod_error *error);

/*
 * Without a path, this loads what the plugin does: the gpupod.conf beside slurm.conf, which need
 * not exist, and inside a step the plugstack arguments too.
 */
bool gp_cli_node_configure(struct gp_cli_node *target, struct gpupod_error *error);

/* Does that, and opens `node`. Call gp_cli_node_close() even if either fails. */
bool gp_cli_node_open(struct gp_cli_node *target, struct gpupod_error *error);
void gp_cli_node_close(struct gp_cli_node *target);

#endif
