/* The PCIe facts that can change at any time: links as trained, ACS controls and the IOMMU. */
#include "common/health/read/pcie.h"

#include <stdlib.h>
#include <string.h>

#include "common/health/read/acs.h"
#include "common/health/read/read.h"

uint8_t gp_pcie_width(const struct gp_root *root, gp_pci_address device, const char *file)
{
	char text[16];
	unsigned width = 0;

	if (gp_root_read(root, text, sizeof(text), GP_PCI_FILE, gp_pci_name(device).text, file))
		gp_read_number(gp_trimmed(text), 1, 32, &width);
	return (uint8_t)width;
}

/* "2.5 GT/s PCIe", "16 GT/s" or "Unknown". strtod() would depend on the locale. */
uint16_t gp_pcie_speed(const struct gp_root *root, gp_pci_address device, const char *file)
{
	char text[32];
	char *rest;

	if (!gp_root_read(root, text, sizeof(text), GP_PCI_FILE, gp_pci_name(device).text, file))
		return 0;

	const unsigned long whole = strtoul(text, &rest, 10);
	const unsigned long tenths = *rest == '.' ? strtoul(rest + 1, &rest, 10) : 0;
	if (whole > 1024 || tenths > 9 || strncmp(rest, " GT/s", strlen(" GT/s")) != 0)
		return 0;
	return (uint16_t)(whole * 10 + tenths);
}

/* Before Linux 4.19 a group does not say what it does, but the command line does. */
static enum gp_iommu read_default_iommu(const struct gp_root *root)
{
	struct gp_listing groups;
	const bool listed = gp_root_list(root, &groups, "sys/kernel/iommu_groups");
	const bool in_use = groups.count > 0;
	char line[4096];

	gp_listing_free(&groups);
	if (listed && !in_use)
		return GP_IOMMU_OFF;
	if (!in_use || !gp_root_read(root, line, sizeof(line), "proc/cmdline") || !line[0])
		return GP_IOMMU_UNKNOWN;
	return gp_list_contains(line, "iommu=pt") || gp_list_contains(line, "iommu.passthrough=1")
		       ? GP_IOMMU_PASSTHROUGH
		       : GP_IOMMU_TRANSLATING;
}

/* It is the rail's accesses to GPU memory that an IOMMU would translate. */
static enum gp_iommu read_iommu(const struct gp_root *root, const struct gp_port *rail)
{
	char type[32];

	if (!gp_root_read(root, type, sizeof(type), GP_PCI_FILE,
			  gp_pci_name(rail->pci.address).text, "iommu_group/type"))
		return errno == ENOENT ? read_default_iommu(root) : GP_IOMMU_UNKNOWN;
	if (strcmp(type, "identity") == 0)
		return GP_IOMMU_PASSTHROUGH;
	return gp_list_contains("DMA,DMA-FQ", type) ? GP_IOMMU_TRANSLATING : GP_IOMMU_UNKNOWN;
}

static struct gp_pcie_link read_link(const struct gp_root *root, gp_pci_address device,
				     bool with_speed)
{
	return (struct gp_pcie_link){
		.width = gp_pcie_width(root, device, "current_link_width"),
		.speed = with_speed ? gp_pcie_speed(root, device, "current_link_speed") : 0,
	};
}

void gp_read_pcie(const struct gp_scope *scope, struct gp_facts *facts)
{
	const struct gp_node *const node = scope->node;
	const struct gp_root *const root = &node->root;
	const struct gp_port *const first_rail = gp_scope_first_rail(scope);
	struct gp_pcie_facts *const pcie = &facts->pcie;

	gp_pcie_layout_read(node, &pcie->layout);
	/* A GPU is idle before a launch, and may then have lowered its link's speed. */
	gp_for_each_bit (i, scope->gpus) {
		pcie->gpu_links[i] =
			read_link(root, node->machine.gpus[i].pci.address, !scope->at_launch);
	}
	gp_for_each_rail (i, scope)
		pcie->port_links[i] = read_link(root, node->ports.items[i].pci.address, true);
	for (unsigned i = 0; i < pcie->layout.bridge_count; i++) {
		const struct gp_bridge *const bridge = &pcie->layout.bridges[i];

		if (bridge->has_acs == GP_YES && bridge->gpus & scope->gpus)
			pcie->acs[i] = gp_acs_read(root, bridge->address, bridge->acs_offset);
	}
	if (first_rail && pcie->layout.platform != GP_PLATFORM_VIRTUAL)
		pcie->iommu = read_iommu(root, first_rail);
}
