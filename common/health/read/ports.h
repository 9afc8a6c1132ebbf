/* Why a rail is not active, or why the node shows none. */
#ifndef GPUPOD_HEALTH_PORTS_H
#define GPUPOD_HEALTH_PORTS_H

#include "common/health/facts.h"

struct gp_port_facts {
	bool unreadable;               /* the node may have ports, though none was found */
	char states[GP_MAX_PORTS][48]; /* the kernel's words, for a port that is not active */
};

extern const struct gp_reading gp_port_reading;

static inline const struct gp_port_facts *gp_port_facts(const struct gp_facts *facts)
{
	return gp_facts_get(facts, &gp_port_reading);
}

#endif
