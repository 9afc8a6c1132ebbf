/* The live cluster, as slurmctld describes it. */
#ifndef GPUPOD_CONFIG_CLUSTER_H
#define GPUPOD_CONFIG_CLUSTER_H

#include "common/text.h"
#include "job_submit/slurm_abi.h"

/* Lists are joined by commas and never NULL. The CPUs and memory are those that jobs can have. */
struct gp_cluster_node {
	const char *name;
	const char *features;
	const char *partitions;
	const char *gres;
	char gpu_type[64]; /* empty if they have none; several are joined by '+' */
	uint64_t gpus;
	uint64_t cpus;
	uint64_t memory; /* MB */
};

struct gp_cluster {
	struct gp_cluster_node *nodes;
	size_t node_count;
	size_t hidden_count; /* nodes of some partition that slurmctld does not describe */
	slurm_conf_t *settings;
	partition_info_msg_t *partitions;
	node_info_msg_t *records;
};

/* What to do about hidden nodes. */
#define GP_HIDDEN_ADVICE                                                                           \
	"before 23.02, Slurm hides powered-down cloud nodes unless slurm.conf has "                \
	"PrivateData=cloud"

/* Pass the cluster to gp_cluster_free() whatever the result. */
bool gp_cluster_load(struct gp_cluster *cluster, struct gp_error *error);
void gp_cluster_free(struct gp_cluster *cluster);

/* How many of a GRES a node has. `name` may be followed by a type, as in "nic:mlx5". */
uint64_t gp_cluster_gres_count(const struct gp_cluster_node *node, const char *name);

/* Appends a host list in its short form, and destroys it. */
void gp_hostlist_finish(gp_hostlist names, struct gp_text *text);

#endif
