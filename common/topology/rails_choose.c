#include <sys/param.h>

#include "common/topology/rails.h"

#define OUT_OF_REACH (GP_NEAR_ANYWHERE + 1)

struct choice {
	const struct gp_machine *machine;
	struct gp_ports *ports;
	enum gp_nearness farthest;
	enum gp_link_layer link_layer;
};

static bool works(const struct gp_port *port)
{
	return port->state == GP_PORT_ACTIVE && port->link_layer != GP_LINK_UNKNOWN;
}

/* Only a NIC that was put there for the GPU is this near it. */
static bool is_close(unsigned nearness)
{
	return nearness <= GP_NEAR_HOST_BRIDGE;
}

/* A dead port beside the GPU still counts, so that a storage port does not take its place. */
static unsigned reach(const struct choice *choice, unsigned gpu, const struct gp_port *port)
{
	const enum gp_nearness nearness =
		gp_pci_nearness(&choice->machine->gpus[gpu].pci, &port->pci);
	/* A partial tree may not say where the two are. */
	const bool placed = choice->machine->core_count ||
			    (choice->machine->gpus[gpu].pci.host_bridge && port->pci.host_bridge);

	if ((port->link_layer != choice->link_layer && port->link_layer != GP_LINK_UNKNOWN) ||
	    nearness > choice->farthest || (!works(port) && !is_close(nearness) && placed))
		return OUT_OF_REACH;
	return nearness;
}

static unsigned best_reach(const struct choice *choice, unsigned gpu)
{
	unsigned best = OUT_OF_REACH;

	for (unsigned i = 0; i < choice->ports->count; i++)
		best = MIN(best, reach(choice, gpu, &choice->ports->items[i]));
	return best;
}

/* More GPUs with a port beside them win; then a link layer that works; then the preferred one. */
static unsigned score(const struct choice *choice)
{
	unsigned close = 0;
	bool present = false;
	bool working = false;

	for (unsigned gpu = 0; gpu < choice->machine->gpu_count; gpu++)
		close += is_close(best_reach(choice, gpu));
	for (unsigned i = 0; i < choice->ports->count; i++) {
		const struct gp_port *const port = &choice->ports->items[i];

		present |= port->link_layer == choice->link_layer;
		working |= port->link_layer == choice->link_layer && works(port);
	}
	return present ? 2 * close + working : 0;
}

static enum gp_link_layer best_link_layer(struct choice choice)
{
	enum gp_link_layer best = GP_LINK_INFINIBAND;
	unsigned best_score = 0;

	for (choice.link_layer = 0; choice.link_layer < GP_LINK_UNKNOWN; choice.link_layer++) {
		const unsigned points = score(&choice);

		if (points > best_score) {
			best = choice.link_layer;
			best_score = points;
		}
	}
	return best;
}

static bool is_faster(const struct gp_port *a, const struct gp_port *b)
{
	if (a->rate_gbps && b->rate_gbps)
		return a->rate_gbps > b->rate_gbps;
	return b->pci.link_gbps && a->pci.link_gbps > b->pci.link_gbps;
}

/*
 * Judges one of the ports that are nearest to `gpu`. One that is down or slow is a rail at fault
 * where the GPUs beside it are short of better ones; otherwise it is uncabled, or has another use.
 */
static bool is_rail(const struct choice *choice, unsigned gpu, const struct gp_port *port)
{
	const unsigned nearness = reach(choice, gpu, port);
	unsigned gpus = 0;
	unsigned better = 0;

	for (unsigned i = 0; i < choice->machine->gpu_count; i++)
		gpus += reach(choice, i, port) == nearness;
	for (unsigned i = 0; i < choice->ports->count; i++) {
		const struct gp_port *const other = &choice->ports->items[i];

		if (reach(choice, gpu, other) != nearness || !works(other) ||
		    (works(port) && !is_faster(other, port)))
			continue;
		if (other->pci.model != port->pci.model && works(port))
			return false;
		better++;
	}
	return better < gpus;
}

static bool has_rail_within(const struct choice *choice, unsigned gpu, unsigned nearness)
{
	for (unsigned i = 0; i < choice->ports->count; i++) {
		const struct gp_port *const port = &choice->ports->items[i];

		if (port->role == GP_PORT_RAIL &&
		    gp_pci_nearness(&choice->machine->gpus[gpu].pci, &port->pci) <= nearness)
			return true;
	}
	return false;
}

/*
 * The best served GPUs choose first. A GPU that has lost its NIC then finds their rails among its
 * nearest ports, and borrows one instead of making a rail of a storage port.
 */
static void choose_nearest(const struct choice *choice)
{
	const unsigned gpu_count = choice->machine->gpu_count;
	gp_mask served_at[OUT_OF_REACH + 1] = {0};

	for (unsigned gpu = 0; gpu < gpu_count; gpu++)
		served_at[best_reach(choice, gpu)] |= gp_bit(gpu);
	for (unsigned nearness = 0; nearness < OUT_OF_REACH; nearness++) {
		gp_for_each_bit (gpu, served_at[nearness]) {
			if (has_rail_within(choice, gpu, nearness))
				continue;
			for (unsigned i = 0; i < choice->ports->count; i++) {
				struct gp_port *const port = &choice->ports->items[i];

				if (reach(choice, gpu, port) == nearness &&
				    is_rail(choice, gpu, port))
					port->role = GP_PORT_RAIL;
			}
		}
	}
}

static bool is_listed(const char *list, const struct gp_port *port)
{
	struct gp_span name;

	while (gp_list_next(&list, &name)) {
		if (gp_port_is_named(port, name))
			return true;
	}
	return false;
}

void gp_rails_choose(const struct gp_machine *machine, const struct gp_rail_rules *rules,
		     struct gp_ports *ports)
{
	struct choice choice = {
		.machine = machine,
		.ports = ports,
		.farthest = rules->farthest,
		.link_layer = rules->link_layer,
	};

	/* A tree that shows ports and nothing else gives no reason to leave one out. */
	const bool only_ports = !rules->listed && !machine->core_count && !machine->gpu_count;

	for (unsigned i = 0; i < ports->count; i++)
		ports->items[i].role = only_ports || is_listed(rules->listed, &ports->items[i])
					       ? GP_PORT_RAIL
					       : GP_PORT_UNUSED;
	if (rules->listed)
		return;
	if (choice.link_layer == GP_LINK_UNKNOWN)
		choice.link_layer = best_link_layer(choice);
	choose_nearest(&choice);
}

bool gp_rail_is_usable(const struct gp_port *port)
{
	return port->role == GP_PORT_RAIL && works(port);
}
