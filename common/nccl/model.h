/*
 * What NCCL 2.30 will do between nodes, as pure functions of a node and a job's variables.
 * docs/nccl.md gives the rules and their limits.
 */
#ifndef GPUPOD_NCCL_MODEL_H
#define GPUPOD_NCCL_MODEL_H

#include "common/nccl/settings.h"
#include "common/topology/nccl_topology.h"

/* Indices of the node's ports, for the CPU_* macros. */
typedef cpu_set_t gp_port_set;

/* All that the answer depends on, but for the variables. */
struct gp_nccl_node {
	const struct gp_node *node;
	/* The one that NCCL will read: all zero if there is none, and NULL if it is not known. */
	const struct gp_nccl_topology *file;
	gp_mask gpus;     /* that take part */
	gp_mask c2c_gpus; /* that C2C joins to their CPU */
	gp_mask nvlink_peers[GP_MAX_GPUS];
	gp_port_set closed; /* the ports that the job may not open */
	bool has_peer_memory;
	bool has_dmabuf;
};

enum gp_nccl_network {
	GP_NETWORK_NONE,     /* NCCL fails to start */
	GP_NETWORK_DEAD_END, /* it starts, on ports that lead to no other node */
	GP_NETWORK_SOCKETS,
	GP_NETWORK_VERBS,  /* NCCL's own, for InfiniBand and RoCE */
	GP_NETWORK_EFA,    /* AWS's plugin */
	GP_NETWORK_PLUGIN, /* any other, which is taken to use the rails */
};

struct gp_nccl_route {
	enum gpupod_route kind;
	enum gp_nccl_distance distance; /* to the GPU's nearest port */
	gp_port_set ports;              /* among which NCCL chooses */
};

struct gp_nccl_paths {
	enum gp_nccl_network network;
	enum gp_nccl_distance gdr_level;
	bool can_register; /* the ports can reach a GPU's memory at all */
	gp_port_set used;  /* by any GPU */
	unsigned busy;     /* how many of those a collective over all the GPUs can use at once */
	struct gp_nccl_route routes[GP_MAX_GPUS];
};

void gp_nccl_find_paths(const struct gp_nccl_node *input, const struct gp_nccl_settings *settings,
			struct gp_nccl_paths *paths);

/* The first part of that: the network that NCCL chooses, and the ports that it opens. */
enum gp_nccl_network gp_nccl_open_network(const struct gp_nccl_node *input,
					  const struct gp_nccl_settings *settings,
					  gp_port_set *opened);

/* Whether the variables leave NCCL its own verbs, and with them NCCL_IB_HCA. */
bool gp_nccl_tries_verbs(const struct gp_nccl_settings *settings);

/* The variable that keeps NCCL off NVLink, or GP_NCCL_VARIABLE_COUNT if none does. */
enum gp_nccl_variable gp_nccl_nvlink_obstacle(const struct gp_nccl_settings *settings);

#endif
