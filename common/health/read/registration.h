/* The two ways in which a rail's driver can register a GPU's memory. */
#ifndef GPUPOD_HEALTH_REGISTRATION_H
#define GPUPOD_HEALTH_REGISTRATION_H

#include "common/health/facts.h"

struct gp_registration_facts {
	enum gp_answer peer_memory;
	enum gp_answer open_driver; /* this and the next are read only without peer memory */
	enum gp_answer dmabuf;
};

extern const struct gp_reading gp_registration_reading;

static inline const struct gp_registration_facts *
gp_registration_facts(const struct gp_facts *facts)
{
	return gp_facts_get(facts, &gp_registration_reading);
}

#endif
