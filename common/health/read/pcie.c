#include "common/health/read/pcie.h"

#include "common/health/read/files.h"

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

static void read_pcie(const struct gp_scope *scope, void *result)
{
	struct gp_pcie_facts *const pcie = result;
	const struct gp_node *const node = scope->node;
	const struct gp_root *const root = &node->root;
	const struct gp_port *const first_rail = gp_scope_first_rail(scope);
	const struct gp_scope whole = gp_scope_whole_node(scope->config, node, NULL);

	gp_pcie_layout_read(node, &pcie->layout);
	/* A GPU is idle before a launch, and may then have lowered its link's speed. */
	gp_for_each_bit (i, whole.gpus) {
		pcie->gpu_links[i] =
			read_link(root, node->machine.gpus[i].pci.address, !scope->at_launch);
	}
	gp_for_each_rail (i, &whole)
		pcie->port_links[i] = read_link(root, node->ports.items[i].pci.address, true);
	for (unsigned i = 0; i < pcie->layout.uplink_count; i++) {
		const struct gp_uplink *const uplink = &pcie->layout.uplinks[i];

		pcie->uplinks[i] =
			read_link(root, uplink->address, uplink->rail_count || !scope->at_launch);
	}
	for (unsigned i = 0; i < pcie->layout.bridge_count; i++) {
		const struct gp_bridge *const bridge = &pcie->layout.bridges[i];

		if (bridge->has_acs == GP_YES && bridge->gpus & scope->gpus)
			pcie->acs[i] = gp_acs_read(root, bridge->address, bridge->acs_offset);
	}
	if (first_rail && pcie->layout.platform != GP_PLATFORM_VIRTUAL)
		pcie->iommu = read_iommu(root, first_rail);
}

static void capture_pcie(const void *result, struct gp_capture *capture)
{
	const struct gp_pcie_facts *const pcie = result;

	for (unsigned i = 0; i < pcie->layout.bridge_count; i++) {
		const struct gp_bridge *const bridge = &pcie->layout.bridges[i];

		if (bridge->has_acs == GP_NO || pcie->acs[i].known)
			gp_acs_capture(capture->folder, bridge->address, bridge->has_acs == GP_YES,
				       pcie->acs[i].control);
	}
	gp_platform_capture(pcie->layout.platform, capture->folder);
	/* Where groups have no type, only that there is one matters. */
	if (pcie->iommu > GP_IOMMU_OFF)
		gp_folder_mkdir(capture->folder, "sys/kernel/iommu_groups/0");
}

static void keep_iommu_options(const char *line, struct gp_text *kept)
{
	gp_keep_all("...", kept);
	for (struct gp_span word; gp_list_next(&line, &word);) {
		if (memmem(word.start, strcspn(word.start, "= "), "iommu", strlen("iommu")))
			gp_text_add(kept, " %.*s", GP_SPAN(word));
	}
}

static const struct gp_capture_pattern patterns[] = {
	{GP_ANY_PCI_DEVICE "*_link_speed", gp_keep_all},
	{GP_ANY_PCI_DEVICE "*_link_width", gp_keep_all},
	{GP_ANY_PCI_DEVICE "iommu_group/type", gp_keep_all},
	{"sys/kernel/iommu_groups", gp_keep_all},
	{"proc/cmdline", keep_iommu_options},
	{0},
};

const struct gp_reading gp_pcie_reading = {
	.what = "a PCIe device",
	.size = sizeof(struct gp_pcie_facts),
	.read = read_pcie,
	.patterns = patterns,
	.capture = capture_pcie,
};
