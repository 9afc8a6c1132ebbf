/* The nodes sorted into a few kinds, so that judging a job takes no longer as the nodes grow. */
#ifndef GPUPOD_KINDS_H
#define GPUPOD_KINDS_H

#include "cluster/snapshot.h"
#include "common/config/config.h"

/* Throughout admission, a bare gp_mask is a set of pods, by their place in the configuration. */

struct gp_node_count {
	uint32_t all;
	uint32_t available;     /* up, and in no active reservation */
	uint32_t part_reserved; /* some of their cores are in a reservation */
};

/* Nodes of one kind that also have the same features, state and reservations. */
struct gp_node_set {
	const struct gp_cluster_node *sample;
	size_t kind;
	struct gp_node_count count;
	bool up; /* and with each of its pods' features active */
};

/* Nodes with the same hardware, partitions and pods. */
struct gp_kind {
	const struct gp_hardware *hardware;
	const gp_mask *partitions;
	gp_mask pods;
	gp_mask odd_in; /* those of them whose other nodes have other GPUs */
	struct gp_node_count count;
	struct gp_node_count *in_blocks; /* parallel to the snapshot's blocks */
	const struct gp_node_set *sets;
	size_t set_count;
};

struct gp_kinds {
	struct gp_kind *all;
	size_t count;
	const struct gp_node_set **set_of_node; /* parallel to the snapshot's nodes */
};

/* The pods that a node with those features is in, by their places in `config`. */
gp_mask gp_pods_among(const char *features, const struct gp_config *config);

/* Leaves `odd_in` empty. The result points into `snapshot`, and a failure shows in `pool`. */
struct gp_kinds gp_sort_into_kinds(const struct gp_snapshot *snapshot,
				   const struct gp_config *config, struct gp_pool *pool);

#endif
