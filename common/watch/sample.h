/* The counters of a node's rails and front end at one moment, and how far they have risen. */
#ifndef GPUPOD_WATCH_SAMPLE_H
#define GPUPOD_WATCH_SAMPLE_H

#include "common/health/read/counters.h"

enum gp_tally {
	GP_SENT, /* bytes by RDMA; or, on a rail that is a plain netdev, all its bytes */
	GP_RECEIVED,
	GP_SENT_PACKETS, /* by RDMA, where the driver counts no bytes */
	GP_RECEIVED_PACKETS,
	GP_NETDEV_SENT, /* bytes through an RDMA rail's own netdev */
	GP_NETDEV_RECEIVED,
	GP_DRIVER_DOWNS, /* Soft-RoCE's link_downed */
	GP_CARRIER_CHANGES,
	GP_TALLIES,
};

struct gp_link_sample {
	enum gp_port_state state; /* unknown if the link was not read */
	gp_mask known;            /* of `tallies` */
	uint64_t tallies[GP_TALLIES];
	struct gp_counts errors;
};

struct gp_sample_of_links {
	uint64_t rail_us; /* what reading the quickest rail took */
	struct gp_link_sample front_end;
	struct gp_link_sample rails[GP_MAX_PORTS]; /* by the node's ports */
};

/*
 * Reads the scope's rails that were active when the node was opened, under a time limit. Its child
 * stays in the caller's cgroups. On failure the sample is undefined. Forks.
 */
bool gp_sample_take(const struct gp_scope *scope, struct gp_sample_of_links *sample);

/*
 * Turns `now` into its rises since `then`. A counter that has fallen was reset, and is not known.
 * GP_LINK_DOWNED becomes the most losses of the link that any of the counters saw.
 */
void gp_sample_subtract(const struct gp_scope *scope, struct gp_sample_of_links *now,
			const struct gp_sample_of_links *then);

static inline bool gp_link_knows(const struct gp_link_sample *link, enum gp_tally tally)
{
	return link->known & gp_bit(tally);
}

#endif
