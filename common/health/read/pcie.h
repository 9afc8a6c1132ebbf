/* The PCIe facts that can change at any time: links as trained, ACS controls and the IOMMU. */
#ifndef GPUPOD_HEALTH_PCIE_H
#define GPUPOD_HEALTH_PCIE_H

#include "common/health/read/acs.h"
#include "common/health/read/pcie_layout.h"

enum gp_iommu {
	GP_IOMMU_UNKNOWN,
	GP_IOMMU_OFF,
	GP_IOMMU_PASSTHROUGH,
	GP_IOMMU_TRANSLATING,
};

struct gp_pcie_facts {
	struct gp_pcie_layout layout;
	enum gp_iommu iommu;
	struct gp_acs acs[GP_MAX_BRIDGES];
	/* These are read for the whole node, since each is judged beside the others. */
	struct gp_pcie_link uplinks[GP_MAX_UPLINKS];
	struct gp_pcie_link gpu_links[GP_MAX_GPUS];
	struct gp_pcie_link port_links[GP_MAX_PORTS];
};

extern const struct gp_reading gp_pcie_reading;

static inline const struct gp_pcie_facts *gp_pcie_facts(const struct gp_facts *facts)
{
	return gp_facts_get(facts, &gp_pcie_reading);
}

#endif
