/* The name by which the site's settings know this node. */
#ifndef GPUPOD_NODE_NAME_H
#define GPUPOD_NODE_NAME_H

#include <limits.h>

struct gp_node_name {
	char text[HOST_NAME_MAX + 1];
};

/* SLURMD_NODENAME, which slurmd gives to all that it starts, or else the short host name. */
struct gp_node_name gp_node_name(void);

#endif
