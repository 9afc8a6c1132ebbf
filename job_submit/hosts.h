/* Which pods a node is in, and how a job's node list meets each pod. */
#ifndef GPUPOD_HOSTS_H
#define GPUPOD_HOSTS_H

#include "common/config.h"
#include "common/text.h"

/* The most names that one pod, or one job's list, is expanded to. */
#define GP_MAX_HOSTS 100000

struct gp_host {
	uint32_t name; /* offset in gp_hosts.names */
	uint32_t pod;
};

/* Starts as {0}. A node that is in several pods has an entry for each. */
struct gp_hosts {
	struct gp_text names;
	struct gp_host *sorted;
	size_t count;
};

struct gp_node_list {
	uint32_t count; /* of distinct names; 0 if there is no list */
	bool opaque;    /* it may stand for other nodes than it names, as feature{x} does */
	gp_mask pods;   /* those with a node in the list */
	uint32_t in_pod[GP_MAX_PODS]; /* how many; set only for the members of `pods` */
};

/*
 * Adds the nodes of pod number `pod`, given as a Slurm host list. Gives their number in `count`,
 * and appends the shortest way to write them to `ranged`.
 */
bool gp_hosts_add(struct gp_hosts *hosts, const char *list, unsigned pod, uint32_t *count,
		  struct gp_text *ranged, struct gp_error *error);

/* Call once, after the last gp_hosts_add(). */
void gp_hosts_sort(struct gp_hosts *hosts);

void gp_hosts_free(struct gp_hosts *hosts);

/* `list` may be NULL. One that is malformed or past the limit is opaque: Slurm will judge it. */
void gp_hosts_match(const struct gp_hosts *hosts, const char *list, struct gp_node_list *match);

#endif
