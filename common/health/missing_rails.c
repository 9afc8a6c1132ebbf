#include "common/health/missing_rails.h"

#include <stdio.h>
#include <sys/param.h>

#include "common/health/check.h"
#include "common/node/out_of_service.h"
#include "common/topology/rails.h"

static const struct gp_cause unmatched_entry =
	GP_TOLD(FAIL, "look for the adapter in lspci and dmesg, or correct the list of rails");
static const struct gp_cause missing_rail =
	GP_TOLD(FAIL, "look for the adapter in lspci and dmesg, then reload its driver or reboot");

unsigned gp_rail_count(const struct gp_ports *ports)
{
	unsigned count = 0;

	for (unsigned i = 0; i < ports->count; i++)
		count += ports->items[i].role == GP_PORT_RAIL;
	return count;
}

bool gp_is_unbound_on_purpose(const struct gp_node *node, const struct gp_pci_device *nic)
{
	return !gp_ports_have_function(&node->ports, nic->address) &&
	       gp_out_of_service_lists(node, GP_PART_RAIL,
				       gp_trimmed(gp_pci_name(nic->address).text));
}

/* How many of the rails that are out of service have no port. */
static unsigned count_portless(const struct gp_node *node)
{
	return gp_out_of_service_count(node, GP_PART_RAIL, GP_PART_ABSENT) +
	       gp_out_of_service_count(node, GP_PART_RAIL, GP_PART_IS_UNBOUND);
}

bool gp_lacks_rails_on_purpose(const struct gp_node *node)
{
	for (unsigned i = 0; i < node->ports.count; i++) {
		if (node->ports.items[i].role == GP_PORT_FORMER_RAIL)
			return true;
	}
	return count_portless(node) > 0;
}

static bool names_any(const struct gp_ports *ports, struct gp_span name,
		      bool (*is_named)(const struct gp_port *port, struct gp_span name))
{
	for (unsigned i = 0; i < ports->count; i++) {
		if (is_named(&ports->items[i], name))
			return true;
	}
	return false;
}

/* A rail without a port may have one name in that list, and another where it is out of service. */
static bool lacks_listed_rails(const struct gp_node *node)
{
	const char *cursor = node->listed_rails;
	unsigned unmatched = 0;

	for (struct gp_span name; gp_list_next(&cursor, &name);)
		unmatched += !names_any(&node->ports, name, gp_rail_is_named);
	return unmatched > count_portless(node);
}

static bool find_unmatched_entries(const struct gp_scope *scope, struct gp_findings *findings)
{
	const struct gp_node *const node = scope->node;
	const char *cursor = node->listed_rails;
	bool found = false;

	for (struct gp_span name; gp_list_next(&cursor, &name);) {
		struct gp_subject subject;

		if (names_any(&node->ports, name, gp_rail_is_named) ||
		    gp_out_of_service_lists(node, GP_PART_RAIL, name))
			continue;
		snprintf(subject.text, sizeof(subject.text), "%.*s", GP_SPAN(name));
		gp_found(findings, &unmatched_entry, subject.text, "%s lists it as a rail, but %s",
			 scope->config->node.rails ? "the site" : "the profile",
			 names_any(&node->ports, name, gp_port_is_named)
				 ? "that port leads to no other node"
				 : "there is no such RDMA device");
		found = true;
	}
	return found;
}

/* How near a GPU its own rails are: on its switch, or on Grace without Data Direct, on its CPU. */
static enum gp_nearness own_range(const struct gp_node *node)
{
	const struct gp_machine *const machine = &node->machine;

	if (!gp_has_c2c(machine))
		return GP_NEAR_SWITCH;
	for (unsigned i = 0; i < node->ports.count; i++) {
		const struct gp_port *const port = &node->ports.items[i];

		gp_for_each_bit (gpu, port->home_gpus) {
			if (gp_pci_nearness(&machine->gpus[gpu].pci, &port->pci) < GP_NEAR_NUMA)
				return GP_NEAR_SWITCH;
		}
	}
	return GP_NEAR_NUMA;
}

/* The rails and GPUs within that range of a GPU. Those that are out of service count. */
struct share {
	unsigned rails;
	unsigned gpus;
};

struct shares {
	enum gp_nearness range;
	unsigned rails; /* on the node */
	struct share of[GP_MAX_GPUS];
};

static void add_rail(const struct gp_machine *machine, const struct gp_pci_device *place,
		     struct shares *shares)
{
	shares->rails++;
	for (unsigned gpu = 0; gpu < machine->gpu_count; gpu++)
		shares->of[gpu].rails +=
			gp_pci_nearness(&machine->gpus[gpu].pci, place) <= shares->range;
}

static uint64_t distance(gp_pci_address a, gp_pci_address b)
{
	return MAX(a, b) - MIN(a, b);
}

/* A rail that has gone was beside the GPU with the fewest; among equals, the nearest by address. */
static void add_absent_rail(const struct gp_machine *machine, gp_pci_address address,
			    struct shares *shares)
{
	unsigned best = 0;

	for (unsigned gpu = 1; gpu < machine->gpu_count; gpu++) {
		const unsigned own = shares->of[gpu].rails * shares->of[best].gpus;
		const unsigned least = shares->of[best].rails * shares->of[gpu].gpus;

		if (own < least ||
		    (own == least && distance(machine->gpus[gpu].pci.address, address) <
					     distance(machine->gpus[best].pci.address, address)))
			best = gpu;
	}
	add_rail(machine, &machine->gpus[best].pci, shares);
}

static bool is_like_a_rail(const struct gp_ports *ports, const struct gp_pci_device *nic)
{
	for (const struct gp_port *port = ports->items; port < ports->items + ports->count;
	     port++) {
		if (port->role == GP_PORT_RAIL && port->pci.vendor == nic->vendor &&
		    port->pci.model == nic->model && port->pci.class_id == nic->class_id &&
		    port->pci.link_gbps == nic->link_gbps)
			return true;
	}
	return false;
}

static struct shares count_shares(const struct gp_node *node)
{
	const struct gp_machine *const machine = &node->machine;
	struct shares shares = {.range = own_range(node)};
	const char *cursor = NULL;

	for (unsigned gpu = 0; gpu < machine->gpu_count; gpu++) {
		for (unsigned i = 0; i < machine->gpu_count; i++)
			shares.of[gpu].gpus +=
				i == gpu || gp_pci_nearness(&machine->gpus[gpu].pci,
							    &machine->gpus[i].pci) <= shares.range;
	}
	for (unsigned i = 0; i < node->ports.count; i++) {
		if (node->ports.items[i].role != GP_PORT_UNUSED)
			add_rail(machine, &node->ports.items[i].pci, &shares);
	}
	for (unsigned i = 0; i < machine->nic_count; i++) {
		const struct gp_pci_device *const nic = &machine->nics[i];

		if (gp_is_unbound_on_purpose(node, nic) && is_like_a_rail(&node->ports, nic))
			add_rail(machine, nic, &shares);
	}
	for (struct gp_span part; gp_out_of_service_next(node, GP_PART_RAIL, &cursor, &part);) {
		gp_pci_address address;

		if (gp_part_presence(node, part) == GP_PART_ABSENT)
			add_absent_rail(machine, gp_pci_parse(part, &address) ? address : 0,
					&shares);
	}
	return shares;
}

/* A lost GPU leaves the rails as they were, and a storage port adds an odd one. */
static bool is_better_off(struct share other, struct share own)
{
	return other.rails > own.rails && other.rails * own.gpus > own.rails * other.gpus &&
	       (own.rails < own.gpus || other.rails % other.gpus == 0);
}

/* With no list or count to go by, a GPU has lost a rail if most of the others are better off. */
static gp_mask deprived_gpus(const struct shares *shares, unsigned gpu_count)
{
	const bool by_cpu = shares->range == GP_NEAR_NUMA;
	gp_mask deprived = 0;

	for (unsigned gpu = 0; gpu < gpu_count; gpu++) {
		const struct share own = shares->of[gpu];
		unsigned better_off = 0;

		for (unsigned i = 0; i < gpu_count; i++)
			better_off += is_better_off(shares->of[i], own);
		/* A bare majority may be rails for every second GPU, and a storage card. */
		if (3 * better_off > 2 * gpu_count)
			deprived |= gp_bit(gpu);
		/* A tray's two superchips are alike, unless one has no NIC at all. */
		if (by_cpu && own.rails > 0 && own.rails < own.gpus && 2 * better_off >= gpu_count)
			deprived |= gp_bit(gpu);
	}
	return deprived;
}

/* A lost GPU's rails are beside no GPU, and so are not counted. */
static unsigned rails_due(const struct gp_node *node)
{
	const struct gp_profile *const profile = &node->profile;
	const unsigned gpus = node->machine.gpu_count;

	return gpus && gpus < profile->gpu_count ? profile->rail_count * gpus / profile->gpu_count
						 : profile->rail_count;
}

/* Whether a card is like the rails' cards, but has no RDMA device. */
static bool is_undriven_rail(const struct gp_node *node, const struct gp_pci_device *nic)
{
	const struct gp_ports *const ports = &node->ports;

	for (const struct gp_port *port = ports->items; port < ports->items + ports->count;
	     port++) {
		if ((port->pci.address | GP_PCI_FUNCTION) == (nic->address | GP_PCI_FUNCTION))
			return false;
	}
	return is_like_a_rail(ports, nic) && !(nic->address & GP_PCI_FUNCTION) &&
	       !gp_is_unbound_on_purpose(node, nic);
}

/* These show even where too few of the other GPUs are better off to tell by. */
static bool find_undriven_rails(const struct gp_scope *scope, const struct shares *shares,
				struct gp_findings *findings)
{
	const struct gp_node *const node = scope->node;
	const struct gp_machine *const machine = &node->machine;
	unsigned most = 0;
	gp_mask short_gpus = 0;
	bool found = false;

	for (unsigned gpu = 0; gpu < machine->gpu_count; gpu++)
		most = MAX(most, shares->of[gpu].rails);
	gp_for_each_bit (gpu, gp_scope_rail_users(scope)) {
		const struct share own = shares->of[gpu];

		short_gpus |= own.rails < most && own.rails < own.gpus ? gp_bit(gpu) : 0;
	}
	for (const struct gp_pci_device *nic = machine->nics;
	     nic < machine->nics + machine->nic_count; nic++) {
		gp_for_each_bit (gpu, short_gpus) {
			if (gp_pci_nearness(&machine->gpus[gpu].pci, nic) > shares->range ||
			    !is_undriven_rail(node, nic))
				continue;
			gp_found(findings, &missing_rail, gp_pci_name(nic->address).text,
				 "the adapter has no RDMA device, so GPU %s has lost a rail",
				 gp_gpu_subject(scope, gpu).text);
			found = true;
			break;
		}
	}
	return found;
}

bool gp_find_missing_rails(const struct gp_scope *scope, struct gp_findings *findings)
{
	const struct gp_node *const node = scope->node;
	const gp_mask users = gp_scope_rail_users(scope);
	const struct shares shares = count_shares(node);
	const gp_mask deprived = deprived_gpus(&shares, node->machine.gpu_count);

	if (deprived && !(deprived & users))
		return false;
	if (node->listed_rails)
		return lacks_listed_rails(node) && find_unmatched_entries(scope, findings);
	gp_for_each_bit (gpu, deprived & users) {
		const struct share own = shares.of[gpu];

		gp_found(findings, &missing_rail, gp_gpu_subject(scope, gpu).text,
			 "the GPU has lost a rail: its %s has %u for %u GPU%s, fewer than the "
			 "others",
			 shares.range == GP_NEAR_NUMA ? "CPU" : "PCIe switch", own.rails, own.gpus,
			 own.gpus == 1 ? "" : "s");
	}
	if (deprived || shares.rails >= rails_due(node))
		return deprived || find_undriven_rails(scope, &shares, findings);
	gp_found(findings, &missing_rail, GP_WHOLE_NODE, "%u rails, where a %s has %u",
		 gp_rail_count(&node->ports), node->profile.name, node->profile.rail_count);
	return true;
}

bool gp_rails_are_missing(const struct gp_scope *scope)
{
	const struct gp_scope whole = gp_scope_whole_node(scope->config, scope->node, NULL);
	struct gp_findings scratch = {0};
	const bool missing = gp_find_missing_rails(&whole, &scratch);

	gp_findings_free(&scratch);
	return missing;
}
