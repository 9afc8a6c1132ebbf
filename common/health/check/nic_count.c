/* nic-count: the rails that exist, whatever their state. */
#include "common/health/check.h"
#include "common/health/missing_rails.h"
#include "common/health/read/ports.h"

static const struct gp_cause no_driver =
	GP_TOLD(WARN, "load the adapter's RDMA driver, such as mlx5_ib");

/* A management NIC's RDMA device says nothing of the InfiniBand driver. */
static bool has_infiniband_driver(const struct gp_ports *ports)
{
	for (unsigned i = 0; i < ports->count; i++) {
		if (ports->items[i].role == GP_PORT_RAIL ||
		    ports->items[i].link_layer != GP_LINK_ROCE ||
		    ports->items[i].pci.vendor == GP_VENDOR_MELLANOX)
			return true;
	}
	return false;
}

static bool find_driverless_adapters(const struct gp_node *node, struct gp_findings *findings)
{
	const struct gp_machine *const machine = &node->machine;
	bool found = false;

	for (unsigned i = 0; i < machine->nic_count; i++) {
		if (machine->nics[i].class_id != GP_CLASS_INFINIBAND ||
		    gp_is_unbound_on_purpose(node, &machine->nics[i]))
			continue;
		gp_found(findings, &no_driver, gp_pci_name(machine->nics[i].address).text,
			 "the InfiniBand adapter has no RDMA device, so NCCL will use sockets");
		found = true;
	}
	return found;
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	const struct gp_node *const node = scope->node;

	if (gp_port_facts(facts)->unreadable) {
		gp_found(findings, &gp_unreadable, GP_WHOLE_NODE,
			 "the RDMA devices cannot be read");
		return;
	}
	if (gp_find_missing_rails(scope, findings) ||
	    (!has_infiniband_driver(&node->ports) && find_driverless_adapters(node, findings)))
		return;
	if (gp_scope_first_rail(scope) || gp_require_rails(scope, findings))
		gp_found(findings, &gp_fine, GP_WHOLE_NODE, "%u rails",
			 gp_rail_count(&node->ports));
}

const struct gp_check gp_nic_count_check = {
	.id = "nic-count",
	.concern = GP_MULTI_NODE,
	.readings = {&gp_port_reading},
	.judge = judge,
};
