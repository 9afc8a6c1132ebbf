/* The network interfaces, where a variable of the job's names some. */
#ifndef GPUPOD_HEALTH_INTERFACES_H
#define GPUPOD_HEALTH_INTERFACES_H

#include "common/health/facts.h"
#include "common/nccl/device_list.h"

#define GP_MAX_INTERFACES 256

/* Those that are running and have an address. */
struct gp_interfaces_facts {
	bool known;
	unsigned count;
	char names[GP_MAX_INTERFACES][IF_NAMESIZE];
};

extern const struct gp_reading gp_interfaces_reading;

static inline const struct gp_interfaces_facts *gp_interfaces_facts(const struct gp_facts *facts)
{
	return gp_facts_get(facts, &gp_interfaces_reading);
}

/* The first interface that a list selects, but loopback only if there is no other; or NULL. */
const char *gp_interfaces_select(const struct gp_interfaces_facts *interfaces,
				 const struct gp_device_list *devices);

#endif
