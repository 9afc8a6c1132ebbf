/* rdma-port: whether the rails are up, and the job's lists of devices select them. */
#include "common/health/check.h"
#include "common/health/device_variables.h"
#include "common/health/nccl_paths.h"
#include "common/health/read/interfaces.h"
#include "common/health/read/ports.h"

static const struct gp_cause link_down =
	GP_TOLD(FAIL, "check the cable and the switch's port, and that a RoCE netdev is up");
static const struct gp_cause no_carrier = GP_TOLD(
	FAIL, "look for the adapter in dmesg, then stop and start the instance, or replace it");
static const struct gp_cause no_active_port =
	GP_TOLD(WARN, "check the cable, the switch's port and the subnet manager");
static const struct gp_cause no_subnet_manager =
	GP_TOLD(FAIL, "check that the fabric's subnet manager is running");

/* The rail that a GPU uses now, or NULL. */
static const struct gp_port *rail_of(const struct gp_ports *ports, unsigned gpu)
{
	for (unsigned i = 0; i < ports->count; i++) {
		if (ports->items[i].gpus & gp_bit(gpu))
			return &ports->items[i];
	}
	return NULL;
}

static void report_dead_rail(const struct gp_scope *scope, const struct gp_port *port,
			     const char *state, struct gp_findings *findings)
{
	const gp_mask owners = port->home_gpus & scope->gpus;
	const bool unmanaged = port->awaits_manager && port->link_layer == GP_LINK_INFINIBAND;
	const struct gp_cause *const otherwise = port->lacks_carrier ? &no_carrier : &link_down;
	struct gp_text effect = {0};

	if (owners) {
		const unsigned gpu = gp_mask_first(owners);
		const struct gp_port *const other = rail_of(&scope->node->ports, gpu);

		gp_text_add(&effect, ", so GPU %s has ", gp_gpu_subject(scope, gpu).text);
		if (other)
			gp_text_add(&effect, "to use %s", gp_port_subject(other).text);
		else
			gp_text_add(&effect, "no rail");
	}
	gp_found(findings, unmanaged ? &no_subnet_manager : otherwise, gp_port_subject(port).text,
		 "the rail is down (%s)%s", state[0] ? state : "not active",
		 gp_text_string(&effect));
	gp_text_free(&effect);
}

/* A node's only adapter may be far from every GPU, and is then no rail once it is down. */
static bool is_cut_off(const struct gp_scope *scope)
{
	const struct gp_ports *const ports = &scope->node->ports;

	for (unsigned i = 0; i < ports->count; i++) {
		if (ports->items[i].role == GP_PORT_RAIL ||
		    (ports->items[i].kind == GP_PORT_PHYSICAL &&
		     ports->items[i].link_layer == GP_LINK_INFINIBAND &&
		     ports->items[i].state != GP_PORT_DOWN))
			return false;
	}
	return true;
}

static const char *const kinds[] = {
	[GP_PORT_VIRTUAL_FUNCTION] = "a virtual function",
	[GP_PORT_SCALABLE_FUNCTION] = "a scalable function",
	[GP_PORT_SOFT_ROCE] = "Soft-RoCE",
	[GP_PORT_IWARP] = "iWARP",
	[GP_PORT_REPRESENTOR] = "a representor",
	[GP_PORT_SMI] = "subnet management",
	[GP_PORT_NVSWITCH] = "NVSwitch management",
};

static void judge_ports(const struct gp_scope *scope, const struct gp_facts *facts,
			struct gp_findings *findings)
{
	const struct gp_ports *const ports = &scope->node->ports;

	if (gp_port_facts(facts)->unreadable)
		gp_found(findings, &gp_unreadable, GP_WHOLE_NODE,
			 "the RDMA devices cannot be read");
	else if (ports->count == 0)
		gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "no RDMA devices");
	for (unsigned i = 0; i < ports->count; i++) {
		const struct gp_port *const port = &ports->items[i];
		const struct gp_subject name = gp_port_subject(port);

		if (port->is_out_of_service)
			gp_found(findings, &gp_not_applicable, name.text, "out of service");
		else if (port->kind != GP_PORT_PHYSICAL && port->role != GP_PORT_RAIL)
			gp_found(findings, &gp_not_applicable, name.text, "no rail (%s)",
				 kinds[port->kind]);
		else if (port->state == GP_PORT_UNKNOWN)
			gp_found(findings, &gp_unreadable, name.text, "its state cannot be read");
		else if (port->state == GP_PORT_DOWN && gp_scope_has_rail(scope, port))
			report_dead_rail(scope, port, gp_port_facts(facts)->states[i], findings);
		else if (port->link_layer == GP_LINK_INFINIBAND && is_cut_off(scope))
			gp_found(findings, &no_active_port, name.text,
				 "the port is down (%s) and no other is up, so NCCL will use "
				 "sockets",
				 gp_port_facts(facts)->states[i]);
		else if (port->link_layer == GP_LINK_UNKNOWN)
			gp_found(findings, &gp_unreadable, name.text,
				 "its link layer is not known");
		else if (!gp_scope_has_rail(scope, port))
			gp_found(findings, &gp_not_applicable, name.text, "no rail (%s)",
				 port->state == GP_PORT_ACTIVE ? "storage or front end"
							       : "uncabled");
		else
			gp_found(findings, &gp_fine, name.text, "active, %s",
				 gp_link_layer_name(port->link_layer));
	}
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	if (scope->multi_node)
		judge_ports(scope, facts, findings);
	if (!gp_port_facts(facts)->unreadable)
		gp_judge_device_variables(scope, facts, findings);
}

const struct gp_check gp_rdma_port_check = {
	.id = "rdma-port",
	.concern = GP_COMMUNICATION,
	.readings = {&gp_interfaces_reading, GP_NCCL_READINGS},
	.judge = judge,
};
