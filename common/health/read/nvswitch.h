/* The NVSwitches, and their Fabric Manager. */
#ifndef GPUPOD_HEALTH_NVSWITCH_H
#define GPUPOD_HEALTH_NVSWITCH_H

#include "common/health/facts.h"

enum gp_fabric_manager {
	GP_FABRIC_MANAGER_UNKNOWN,
	GP_FABRIC_MANAGER_RUNNING,
	GP_FABRIC_MANAGER_ABSENT,
	GP_FABRIC_MANAGER_STALE, /* its pid file has outlived it */
};

struct gp_nvswitch_facts {
	enum gp_answer present;
	enum gp_fabric_manager manager;
};

extern const struct gp_reading gp_nvswitch_reading;

static inline const struct gp_nvswitch_facts *gp_nvswitch_facts(const struct gp_facts *facts)
{
	return gp_facts_get(facts, &gp_nvswitch_reading);
}

/* Reads the first of those facts alone. */
enum gp_answer gp_nvswitches_present(const struct gp_root *root);

bool gp_lacks_fabric_manager(const struct gp_facts *facts);

#endif
