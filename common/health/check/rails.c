/* rdma-port and rdma-rate */
#include <string.h>

#include "common/health/check/check.h"

static const struct gp_cause link_down =
	GP_TOLD(FAIL, "check the cable and the switch's port, and that a RoCE netdev is up");
static const struct gp_cause no_active_port =
	GP_TOLD(WARN, "check the cable, the switch's port and the subnet manager");
static const struct gp_cause no_subnet_manager =
	GP_TOLD(FAIL, "check that the fabric's subnet manager is running");
static const struct gp_cause below_profile =
	GP_TOLD(FAIL, "reseat or replace the cable, and check the speed of the switch's port");
static const struct gp_cause below_peers =
	GP_TOLD(WARN, "reseat or replace the cable, or leave the port out of `rails`");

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
	const bool unmanaged = strstr(state, "INIT") && port->link_layer == GP_LINK_INFINIBAND;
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
	gp_found(findings, unmanaged ? &no_subnet_manager : &link_down, gp_port_subject(port).text,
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
		    (ports->items[i].link_layer == GP_LINK_INFINIBAND &&
		     ports->items[i].state != GP_PORT_DOWN))
			return false;
	}
	return true;
}

void gp_check_rdma_port(const struct gp_scope *scope, const struct gp_facts *facts,
			struct gp_findings *findings)
{
	const struct gp_ports *const ports = &scope->node->ports;

	if (facts->ports_unreadable)
		gp_found(findings, &gp_unreadable, GP_WHOLE_NODE,
			 "the RDMA devices cannot be read");
	else if (ports->count == 0)
		gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "no RDMA devices");
	for (unsigned i = 0; i < ports->count; i++) {
		const struct gp_port *const port = &ports->items[i];
		const struct gp_subject name = gp_port_subject(port);

		if (port->state == GP_PORT_UNKNOWN)
			gp_found(findings, &gp_unreadable, name.text, "its state cannot be read");
		else if (port->state == GP_PORT_DOWN && gp_scope_has_rail(scope, port))
			report_dead_rail(scope, port, facts->ports[i].state, findings);
		else if (port->link_layer == GP_LINK_INFINIBAND && is_cut_off(scope))
			gp_found(findings, &no_active_port, name.text,
				 "the port is down (%s) and no other is up, so NCCL will use "
				 "sockets",
				 facts->ports[i].state);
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

static unsigned fastest_rail(const struct gp_ports *ports)
{
	unsigned fastest = 0;

	for (unsigned i = 0; i < ports->count; i++) {
		const struct gp_port *const port = &ports->items[i];

		if (port->role == GP_PORT_RAIL && port->state == GP_PORT_ACTIVE &&
		    port->rate_gbps > fastest)
			fastest = port->rate_gbps;
	}
	return fastest;
}

void gp_check_rdma_rate(const struct gp_scope *scope, const struct gp_facts *facts,
			struct gp_findings *findings)
{
	const struct gp_profile *const profile = &scope->node->profile;
	const unsigned fastest = fastest_rail(&scope->node->ports);

	(void)facts;
	if (!gp_require_rails(scope, findings))
		return;
	gp_for_each_rail (i, scope) {
		const struct gp_port *const port = &scope->node->ports.items[i];
		const struct gp_subject name = gp_port_subject(port);
		const unsigned rate = port->rate_gbps;

		if (port->state == GP_PORT_DOWN)
			gp_found(findings, &gp_not_applicable, name.text, "the rail is down");
		else if (rate == 0)
			gp_found(findings, &gp_unreadable, name.text, "its rate cannot be read");
		else if (rate < profile->rail_gbps)
			gp_found(findings, &below_profile, name.text,
				 "the rail runs at %u Gb/s, where a %s has %u", rate, profile->name,
				 profile->rail_gbps);
		else if (rate < fastest)
			gp_found(findings, &below_peers, name.text,
				 "the rail runs at %u Gb/s, where others have %u", rate, fastest);
		else
			gp_found(findings, &gp_fine, name.text, "%u Gb/s", rate);
	}
}
