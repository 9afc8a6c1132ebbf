#include <assert.h>
#include <string.h>

#include "common/topology/nccl_topology.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	static struct gp_machine machine = {
		.core_count = 2,
		.cores = {{{0}, 1, 0}, {{1}, 1, 1}},
		.domain_count = 2,
		.gpu_count = 1,
		.nic_count = 1,
	};
	struct gp_nccl_fit fit;
	struct gpupod_error error;

	machine.gpus[0].pci =
		(struct gp_pci_device){.address = gp_pci_pack(1, 0, 0, 0), .domains = 1};
	machine.nics[0] = (struct gp_pci_device){.address = gp_pci_pack(0x101, 0, 0, 0)};
	if (gp_nccl_topology_apply("file", data, size, &machine, &fit, &error))
		assert(!fit.listed == !machine.gpus[0].pci.switch_tree);
	else
		assert(strncmp(error.message, "file:", 5) == 0 && !machine.nics[0].switch_tree);
	return 0;
}
