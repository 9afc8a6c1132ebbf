#include <limits.h>
#include <sys/param.h>

#include "common/topology/rails.h"

static enum gp_nearness nearness(const struct gp_machine *machine, unsigned gpu,
				 const struct gp_port *port)
{
	return gp_pci_nearness(&machine->gpus[gpu].pci, &port->pci);
}

static gp_mask nearest_of(const struct gp_machine *machine, gp_mask gpus,
			  const struct gp_port *rail)
{
	gp_mask at[GP_NEAR_ANYWHERE + 1] = {0};
	enum gp_nearness best = GP_NEAR_ANYWHERE;

	gp_for_each_bit (gpu, gpus) {
		at[nearness(machine, gpu, rail)] |= gp_bit(gpu);
		best = MIN(best, nearness(machine, gpu, rail));
	}
	return at[best];
}

/*
 * The nearest of the GPUs that have no nearer rail; or of all,
 * for a listed rail that none needs.
 */
static gp_mask claimants(const struct gp_machine *machine, const enum gp_nearness nearest_rail[],
			 const struct gp_port *rail)
{
	gp_mask needing = 0;

	for (unsigned gpu = 0; gpu < machine->gpu_count; gpu++) {
		if (nearness(machine, gpu, rail) == nearest_rail[gpu])
			needing |= gp_bit(gpu);
	}
	return nearest_of(machine, needing ? needing : gp_mask_below(machine->gpu_count), rail);
}

/* Of `rails` that `gpus` share evenly in PCI order, whose is the one at `position`? */
static gp_mask share(gp_mask gpus, unsigned position, unsigned rails)
{
	const unsigned count = gp_mask_count(gpus);
	gp_mask owners = 0;
	unsigned rank = 0;

	gp_for_each_bit (gpu, gpus) {
		if (rails >= count ? position * count / rails == rank
				   : rank * rails / count == position)
			owners |= gp_bit(gpu);
		rank++;
	}
	return owners;
}

static void find_homes(const struct gp_machine *machine, struct gp_ports *ports)
{
	enum gp_nearness nearest_rail[GP_MAX_GPUS];
	gp_mask claims[GP_MAX_PORTS];

	for (unsigned gpu = 0; gpu < machine->gpu_count; gpu++) {
		nearest_rail[gpu] = GP_NEAR_ANYWHERE;
		for (unsigned i = 0; i < ports->count; i++) {
			if (ports->items[i].role == GP_PORT_RAIL)
				nearest_rail[gpu] = MIN(nearest_rail[gpu],
							nearness(machine, gpu, &ports->items[i]));
		}
	}
	for (unsigned i = 0; i < ports->count; i++)
		claims[i] = ports->items[i].role == GP_PORT_RAIL
				    ? claimants(machine, nearest_rail, &ports->items[i])
				    : 0;
	for (unsigned i = 0; i < ports->count; i++) {
		unsigned position = 0;
		unsigned rails = 0;

		for (unsigned j = 0; j < ports->count; j++) {
			position += claims[j] == claims[i] && j < i;
			rails += claims[j] == claims[i];
		}
		ports->items[i].home_gpus = share(claims[i], position, rails);
	}
}

/* Gives the GPU its nearest usable rail; among equals, the one with the fewest GPUs. */
static void borrow(const struct gp_machine *machine, unsigned gpu, struct gp_ports *ports)
{
	struct gp_port *best = NULL;
	unsigned best_cost = UINT_MAX;

	for (unsigned i = 0; i < ports->count; i++) {
		struct gp_port *const port = &ports->items[i];
		const unsigned cost =
			nearness(machine, gpu, port) * GP_MAX_GPUS + gp_mask_count(port->gpus);

		if (gp_rail_is_usable(port) && cost < best_cost) {
			best = port;
			best_cost = cost;
		}
	}
	if (best)
		best->gpus |= gp_bit(gpu);
}

void gp_rails_share(const struct gp_machine *machine, struct gp_ports *ports)
{
	gp_mask without_rail = gp_mask_below(machine->gpu_count);

	find_homes(machine, ports);
	for (unsigned i = 0; i < ports->count; i++) {
		struct gp_port *const port = &ports->items[i];

		if (port->role == GP_PORT_RAIL && port->is_out_of_service)
			port->role = GP_PORT_FORMER_RAIL;
		port->gpus = gp_rail_is_usable(port) ? port->home_gpus : 0;
		without_rail &= ~port->gpus;
	}
	gp_for_each_bit (gpu, without_rail)
		borrow(machine, gpu, ports);
}

void gp_rails_describe(const struct gp_ports *ports, gp_mask gpus, struct gp_text *text)
{
	bool first = true;

	for (unsigned i = 0; i < ports->count; i++) {
		if (!(ports->items[i].gpus & gpus))
			continue;
		if (!first)
			gp_text_append(text, ",", 1);
		gp_port_describe(&ports->items[i], text);
		first = false;
	}
}
