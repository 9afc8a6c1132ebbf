/* A node as it is now: the running one, or one replayed from a file. */
#ifndef GPUPOD_NODE_H
#define GPUPOD_NODE_H

#include <limits.h>

#include "common/config/config.h"
#include "common/node/user.h"
#include "common/os/sysroot.h"
#include "common/profile/profile.h"
#include "common/topology/machine.h"
#include "common/topology/ports.h"

/* The layout's file in a capture folder. Without it, hwloc reads the folder's sys/. */
#define GP_CAPTURE_TOPOLOGY "topology.xml"

enum gp_node_source {
	GP_NODE_LIVE,    /* this machine; its layout may come from an XML file that fits it */
	GP_NODE_CAPTURE, /* a folder that stands for the root of another machine */
	GP_NODE_XML,     /* another machine's layout and nothing else: the root is empty */
};

struct gp_node {
	enum gp_node_source source;
	struct gp_root root;
	struct gp_machine machine;
	struct gp_ports ports;
	struct gp_profile profile;
	const char *listed_rails; /* the site's list, else the profile's, else NULL */
	bool rails_isolated;
	char nccl_topology[PATH_MAX]; /* the file that paired GPUs and NICs; else empty */
	bool pairs_as_nccl;           /* that is whichever file NCCL will read */
	struct gpupod_error warning;  /* about a vendor's file; else empty */
};

/*
 * Discovers the node, or replays `config->node.topology`, and chooses its profile and rails.
 * Returns NULL on failure. `config` must outlive the node.
 */
struct gp_node *gp_node_open(const struct gp_config *config, struct gpupod_error *error);

/*
 * Chooses the rails anew if the user gives NCCL another topology file than the one that paired
 * them. The user chooses that path, so call it only with the user's privileges.
 */
bool gp_node_follow_user(struct gp_node *node, const struct gp_user *user,
			 struct gpupod_error *error);

void gp_node_close(struct gp_node *node);

#endif
