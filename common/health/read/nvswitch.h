/* The NVSwitches, and their Fabric Manager. */
#ifndef GPUPOD_HEALTH_NVSWITCH_H
#define GPUPOD_HEALTH_NVSWITCH_H

#include "common/health/facts.h"

enum gp_fabric_manager {
	GP_FABRIC_MANAGER_NOT_SOUGHT,
	GP_FABRIC_MANAGER_UNKNOWN,
	GP_FABRIC_MANAGER_RUNNING,
	GP_FABRIC_MANAGER_ABSENT,
	GP_FABRIC_MANAGER_STALE, /* its pid file has outlived it */
};

struct gp_nvswitch_facts {
	enum gp_answer present; /* as PCI devices */
	enum gp_fabric_manager manager;
};

extern const struct gp_reading gp_nvswitch_reading;

static inline const struct gp_nvswitch_facts *gp_nvswitch_facts(const struct gp_facts *facts)
{
	return gp_facts_get(facts, &gp_nvswitch_reading);
}

/* Reads the first of those facts alone. */
enum gp_answer gp_nvswitches_present(const struct gp_root *root);

/*
 * Reads the second alone. Where the node's other processes are hidden, a manager that is not found
 * is unknown, unless `gpus_wait` for it and it has no pid file.
 */
enum gp_fabric_manager gp_fabric_manager_find(const struct gp_node *node, bool gpus_wait);

/* Writes the least from which gp_fabric_manager_find() gives that answer again. */
void gp_fabric_manager_capture(enum gp_fabric_manager manager, struct gp_folder *folder);

#endif
