/* GPUDirect Storage: its driver, and the cufile.json that the user's program will load. */
#ifndef GPUPOD_HEALTH_STORAGE_H
#define GPUPOD_HEALTH_STORAGE_H

#include "common/health/facts.h"

struct gp_storage_facts {
	enum gp_answer nvidia_fs;
	enum gp_answer storage_scale; /* is mounted */
	enum gp_answer configured;    /* a cufile.json exists, and is valid */
	char path[256];
	bool compat_forbidden;
	bool compat_forced;
	bool p2pdma;
	unsigned address_count;
	unsigned foreign_addresses; /* that are not this node's, or are no addresses */
};

extern const struct gp_reading gp_storage_reading;

static inline const struct gp_storage_facts *gp_storage_facts(const struct gp_facts *facts)
{
	return gp_facts_get(facts, &gp_storage_reading);
}

#endif
