/* The nodes that a job's partitions, features, reservation and node lists leave open to it. */
#ifndef GPUPOD_REACH_H
#define GPUPOD_REACH_H

#include "cluster/site.h"
#include "cluster/slurm_abi.h"
#include "job_submit/constraint.h"

/* Of one kind of node, in whatever partition. */
struct gp_kind_reach {
	struct gp_node_count allowed;   /* those on which Slurm would run it as things stand */
	struct gp_node_count preferred; /* the same under --prefer, which replaces the constraint */
	uint32_t counted;               /* those of either that meet a counted feature */
	uint32_t possible;              /* those that it could ever be given */
	uint32_t listed;                /* those in --nodelist */
};

struct gp_node_list {
	uint32_t count;   /* of distinct names; 0 if there is no list */
	uint32_t written; /* with the repeats */
	bool opaque;      /* it stands for an unknown number of nodes, as feature{x} does */
	bool has_unknown; /* a name is not that of a node: it may be an alias, or new */
};

struct gp_reach {
	/* Those named, or else the one that Slurm would choose. All of them if one is unknown. */
	const struct gp_partition **partitions;
	size_t partition_count;
	bool names_unknown_place; /* a partition or reservation that the snapshot lacks */
	struct gp_node_list required;
	bool required_is_choice; /* Slurm takes only some of the list */
	struct gp_node_list excluded;
	struct gp_kind_reach kinds[]; /* parallel to the site's */
};

/* Returns one for free(), or NULL if memory ran out. */
struct gp_reach *gp_reach_find(const job_desc_msg_t *job, const struct gp_site *site,
			       const struct gp_constraint *constraint,
			       const struct gp_constraint *prefer);

#endif
