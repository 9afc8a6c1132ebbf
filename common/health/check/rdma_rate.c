/* rdma-rate: whether each rail runs at its full rate. */
#include "common/health/check.h"

static const struct gp_cause below_profile =
	GP_TOLD(FAIL, "reseat or replace the cable, and check the speed of the switch's port");
static const struct gp_cause all_below_profile = GP_QUIET(
	WARN, "if the fabric is not meant to run at that rate, check its cables and switches");
static const struct gp_cause below_peers =
	GP_TOLD(WARN, "reseat or replace the cable, or leave the port out of `rails`");

static bool is_on_a_gpus_switch(const struct gp_machine *machine, const struct gp_port *port)
{
	gp_for_each_bit (i, port->home_gpus) {
		if (gp_pci_nearness(&machine->gpus[i].pci, &port->pci) == GP_NEAR_SWITCH)
			return true;
	}
	return false;
}

/* The rate of its card, if each of the card's ports ran as fast. */
static unsigned card_rate(const struct gp_ports *ports, const struct gp_port *port)
{
	unsigned rate = 0;

	for (unsigned i = 0; i < ports->count; i++)
		rate += gp_ports_share_card(port, &ports->items[i]) ? port->rate_gbps : 0;
	return rate;
}

/*
 * A rail on a root port may be of another build than those on the GPUs' switches, and a card may
 * divide its rate between two ports.
 */
static unsigned fastest_peer(const struct gp_node *node, const struct gp_port *rail)
{
	const bool on_switch = is_on_a_gpus_switch(&node->machine, rail);
	unsigned fastest = rail->rate_gbps;

	for (unsigned i = 0; i < node->ports.count; i++) {
		const struct gp_port *const port = &node->ports.items[i];

		if (port->role == GP_PORT_RAIL && port->state == GP_PORT_ACTIVE &&
		    port->rate_gbps > fastest &&
		    is_on_a_gpus_switch(&node->machine, port) == on_switch &&
		    card_rate(&node->ports, port) > card_rate(&node->ports, rail))
			fastest = port->rate_gbps;
	}
	return fastest;
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	const struct gp_profile *const profile = &scope->node->profile;

	(void)facts;
	if (!gp_require_rails(scope, findings))
		return;
	gp_for_each_rail (i, scope) {
		const struct gp_port *const port = &scope->node->ports.items[i];
		const struct gp_subject name = gp_port_subject(port);
		const unsigned rate = port->rate_gbps;
		const unsigned fastest = fastest_peer(scope->node, port);

		if (port->state == GP_PORT_DOWN)
			gp_found(findings, &gp_not_applicable, name.text, "the rail is down");
		else if (rate == 0)
			gp_found(findings, &gp_unreadable, name.text, "its rate cannot be read");
		else if (rate < profile->rail_gbps)
			gp_found(findings, rate < fastest ? &below_profile : &all_below_profile,
				 name.text, "the rail runs at %u Gb/s, where a %s has %u", rate,
				 profile->name, profile->rail_gbps);
		else if (rate < fastest)
			gp_found(findings, &below_peers, name.text,
				 "the rail runs at %u Gb/s, where others have %u", rate, fastest);
		else
			gp_found(findings, &gp_fine, name.text, "%u Gb/s", rate);
	}
}

const struct gp_check gp_rdma_rate_check = {
	.id = "rdma-rate",
	.concern = GP_RAILS,
	.judge = judge,
};
