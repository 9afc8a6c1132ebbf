#include "common/topology/ports.h"

#include <stdio.h>
#include <string.h>

#define LAST_VIRTUAL_MODEL 0x101e

static bool comes_before(const struct gp_port *a, const struct gp_port *b)
{
	if (a->pci.address != b->pci.address)
		return a->pci.address < b->pci.address;

	const int order = strverscmp(a->device, b->device);
	return order ? order < 0 : a->number < b->number;
}

/* A card had an odd id and its virtual functions the next. Later cards all use the last one. */
bool gp_is_virtual_model(const struct gp_pci_device *pci)
{
	return pci->vendor == GP_VENDOR_MELLANOX && pci->model > GP_FIRST_MLX5_MODEL &&
	       pci->model <= LAST_VIRTUAL_MODEL && pci->model % 2 == 0;
}

static bool is_expendable(const struct gp_port *port)
{
	return port->kind != GP_PORT_PHYSICAL || gp_is_virtual_model(&port->pci);
}

static void drop_last_expendable(struct gp_ports *ports)
{
	for (unsigned i = ports->count; i-- > 0;) {
		if (!is_expendable(&ports->items[i]))
			continue;
		ports->count--;
		memmove(&ports->items[i], &ports->items[i + 1],
			(ports->count - i) * sizeof(*ports->items));
		return;
	}
}

bool gp_ports_add(struct gp_ports *ports, const struct gp_port *port, struct gpupod_error *error)
{
	if (ports->count == GP_MAX_PORTS && is_expendable(port))
		return true;
	if (ports->count == GP_MAX_PORTS)
		drop_last_expendable(ports);
	if (ports->count == GP_MAX_PORTS)
		return gp_fail(error, "more than the limit of %d RDMA ports", GP_MAX_PORTS);

	unsigned i = ports->count++;
	for (; i > 0 && comes_before(port, &ports->items[i - 1]); i--)
		ports->items[i] = ports->items[i - 1];
	ports->items[i] = *port;
	return true;
}

bool gp_port_leaves_node(const struct gp_port *port)
{
	return port->kind != GP_PORT_REPRESENTOR && port->kind != GP_PORT_SMI &&
	       port->kind != GP_PORT_NVSWITCH;
}

bool gp_port_has_link(const struct gp_port *port)
{
	return port->state == GP_PORT_ACTIVE || port->awaits_manager;
}

bool gp_ports_have_function(const struct gp_ports *ports, gp_pci_address address)
{
	for (unsigned i = 0; i < ports->count; i++) {
		if (ports->items[i].pci.address == address && ports->items[i].pci.vendor)
			return true;
	}
	return false;
}

bool gp_ports_share_card(const struct gp_port *a, const struct gp_port *b)
{
	if (!a->pci.vendor || !b->pci.vendor)
		return strcmp(a->device, b->device) == 0;
	return (a->pci.address | GP_PCI_FUNCTION) == (b->pci.address | GP_PCI_FUNCTION);
}

bool gp_ports_share_model(const struct gp_port *a, const struct gp_port *b)
{
	return a->pci.vendor == b->pci.vendor && a->pci.model == b->pci.model;
}

bool gp_port_is_named(const struct gp_port *port, struct gp_span name)
{
	char numbered[sizeof(port->device) + 16];
	gp_pci_address address;

	if (gp_pci_parse(name, &address))
		return port->pci.vendor && port->pci.address == address;
	snprintf(numbered, sizeof(numbered), "%s:%u", port->device, port->number);
	return gp_span_equals_ignoring_case(name, port->device) ||
	       gp_span_equals_ignoring_case(name, numbered) ||
	       gp_span_equals_ignoring_case(name, port->netdev);
}

void gp_port_describe(const struct gp_port *port, struct gp_text *text)
{
	gp_text_put(text, port->device);
	if (port->link_layer == GP_LINK_TCP)
		return;
	gp_text_put(text, ":");
	gp_text_put_number(text, port->number);
}

const char *gp_link_layer_name(enum gp_link_layer link_layer)
{
	static const char *const names[] = {
		[GP_LINK_INFINIBAND] = "infiniband",
		[GP_LINK_EFA] = "efa",
		[GP_LINK_ROCE] = "roce",
		[GP_LINK_TCP] = "tcp",
		[GP_LINK_UNKNOWN] = "unknown",
	};

	return names[link_layer];
}

const char *gp_port_state_name(enum gp_port_state state)
{
	static const char *const names[] = {
		[GP_PORT_UNKNOWN] = "unknown",
		[GP_PORT_DOWN] = "down",
		[GP_PORT_ACTIVE] = "active",
	};

	return names[state];
}
