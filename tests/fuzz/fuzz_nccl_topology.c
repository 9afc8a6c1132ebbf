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
	struct gp_nccl_topology file = {0};
	struct gpupod_error error;

	machine.gpus[0].pci =
		(struct gp_pci_device){.address = gp_pci_pack(1, 0, 0, 0), .domains = 1};
	machine.nics[0] = (struct gp_pci_device){.address = gp_pci_pack(0x101, 0, 0, 0)};
	if (gp_nccl_topology_parse("file", (struct gp_span){data, size}, &machine, &file, &error))
		assert(!file.listed == !file.gpus[0].switch_tree &&
		       !file.listed == !file.gpus[0].place.known);
	else
		assert(strncmp(error.message, "file:", 5) == 0 && !file.nics[0].switch_tree);
	return 0;
}
