#include <endian.h>
#include <linux/pci_regs.h>
#include <stdio.h>

#include "cli/capture/facts.h"
#include "common/health/read/read.h"

/* A real configuration space holds the device's serial number. */
static void write_acs(const struct gp_pcie_facts *pcie, struct gp_folder *folder)
{
	for (unsigned i = 0; i < pcie->layout.bridge_count; i++) {
		const struct gp_bridge *const bridge = &pcie->layout.bridges[i];
		uint32_t space[PCI_CFG_SPACE_SIZE / 4 + 2] = {0};
		char path[128];

		if (bridge->has_acs != GP_NO && !pcie->acs[i].known)
			continue;
		if (bridge->has_acs == GP_YES) {
			space[PCI_CFG_SPACE_SIZE / 4] = htole32(PCI_EXT_CAP_ID_ACS);
			space[PCI_CFG_SPACE_SIZE / 4 + 1] =
				htole32((uint32_t)pcie->acs[i].control << 16);
		}
		snprintf(path, sizeof(path), GP_PCI_FILE, gp_pci_name(bridge->address).text,
			 "config");
		gp_folder_bytes(folder, path, space, sizeof(space));
	}
}

static void write_platform(const struct gp_pcie_facts *pcie, struct gp_folder *folder)
{
	static const char *const lines[] = {
		[GP_PLATFORM_UNKNOWN] = "",
		[GP_PLATFORM_X86] = "flags : ...",
		[GP_PLATFORM_VIRTUAL] = "flags : ... hypervisor",
		[GP_PLATFORM_OTHER] = "Features : ...",
	};

	gp_folder_print(folder, "proc/cpuinfo", "%s\n", lines[pcie->layout.platform]);
	/* Where groups have no type, only that there is one matters. */
	if (pcie->iommu > GP_IOMMU_OFF)
		gp_folder_mkdir(folder, "sys/kernel/iommu_groups/0");
}

static void write_fabric_manager(const struct gp_nvswitch_facts *nvswitch, struct gp_folder *folder)
{
	if (nvswitch->present == GP_YES && nvswitch->manager != GP_FABRIC_MANAGER_ABSENT)
		gp_folder_print(folder, "run/" GP_MANAGER_PID_FILE, "%s\n",
				nvswitch->manager == GP_FABRIC_MANAGER_UNKNOWN ? "unreadable"
									       : "2");
	if (nvswitch->manager == GP_FABRIC_MANAGER_RUNNING)
		gp_folder_print(folder, "proc/2/comm", GP_MANAGER_NAME "\n");
}

static void write_storage(const struct gp_storage_facts *storage, struct gp_folder *folder)
{
	static const char *const truth[] = {"false", "true"};
	struct gp_text addresses = {0};

	if (storage->storage_scale == GP_YES)
		gp_folder_print(folder, "proc/mounts", "none /mnt gpfs rw 0 0\n");
	if (storage->configured == GP_UNKNOWN)
		gp_folder_print(folder, "etc/cufile.json", "unreadable\n");
	if (storage->configured != GP_YES)
		return;
	for (unsigned i = 0; i < storage->address_count; i++) {
		gp_text_separate(&addresses, ", ");
		gp_text_add(&addresses, "\"%s\"",
			    i < storage->foreign_addresses ? "foreign" : "::");
	}
	gp_folder_print(folder, "etc/cufile.json",
			"{\"properties\": {\"allow_compat_mode\": %s, \"force_compat_mode\": %s,\n"
			"  \"use_pci_p2pdma\": %s, \"rdma_dev_addr_list\": [%s]}}\n",
			truth[!storage->compat_forbidden], truth[storage->compat_forced],
			truth[storage->p2pdma], gp_text_string(&addresses));
	gp_text_free(&addresses);
}

void gp_capture_digests(const struct gp_facts *facts, struct gp_folder *folder)
{
	write_acs(&facts->pcie, folder);
	write_platform(&facts->pcie, folder);
	write_fabric_manager(&facts->nvswitch, folder);
	write_storage(&facts->storage, folder);
}
