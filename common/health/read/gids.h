/* The RoCE rails' GID tables. */
#ifndef GPUPOD_HEALTH_GIDS_H
#define GPUPOD_HEALTH_GIDS_H

#include "common/health/facts.h"

#define GP_MAX_GIDS 256

/* In order of merit. */
enum gp_gid_kind {
	GP_GID_UNKNOWN,
	GP_GID_EMPTY,
	GP_GID_V1,
	GP_GID_V2_LINK_LOCAL,
	GP_GID_V2_IPV6,
	GP_GID_V2_IPV4,
};

struct gp_gid {
	enum gp_gid_kind kind;
	unsigned index;
};

struct gp_rail_gid {
	struct gp_gid best;
	char netdev[IF_NAMESIZE]; /* of that GID, which may be a VLAN on the port's own */
	unsigned mtu;             /* of that netdev */
};

/* In the order of the node's ports. */
struct gp_gid_facts {
	struct gp_rail_gid rails[GP_MAX_PORTS];
};

extern const struct gp_reading gp_gid_reading;

static inline const struct gp_gid_facts *gp_gid_facts(const struct gp_facts *facts)
{
	return gp_facts_get(facts, &gp_gid_reading);
}

enum gp_gid_kind gp_gid_read(const struct gp_root *root, const struct gp_port *port,
			     unsigned index);

#endif
