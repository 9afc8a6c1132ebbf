/* Reading a node. */
#ifndef GPUPOD_NODE_OPEN_H
#define GPUPOD_NODE_OPEN_H

#include "common/config/config.h"
#include "common/node/node.h"

/* The layout's file in a capture folder. Without it, hwloc reads the folder's sys/. */
#define GP_CAPTURE_TOPOLOGY "topology.xml"

/*
 * Discovers the node, or replays `config->topology`, and chooses its profile and rails. All of it
 * is read under time limits. Returns NULL on failure. `host` and `config` must outlive the node.
 */
struct gp_node *gp_node_open(const struct gp_host *host, const struct gp_node_config *config,
			     struct gpupod_error *error);

void gp_node_close(struct gp_node *node);

#endif
