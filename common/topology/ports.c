#include "common/topology/ports.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEVICES "sys/class/infiniband"

/* A VLAN on a bond on a card is three deep. The limit ends a loop in a damaged capture. */
#define DEEPEST_NETDEV 4

/* The network function in a sysfs link such as ../../devices/pci0000:00/0000:0c:00.0/net/eth0. */
static const struct gp_pci_device *nic_in_link(const struct gp_machine *machine, const char *link)
{
	const struct gp_pci_device *nic = NULL;

	for (const char *at = link; *at; at += *at == '/') {
		const struct gp_span part = {.start = at, .length = strcspn(at, "/")};
		gp_pci_address address;

		if (gp_pci_parse(part, &address))
			nic = gp_machine_nic(machine, address);
		at += part.length;
	}
	return nic;
}

static const struct gp_pci_device *nic_of(const struct gp_root *root,
					  const struct gp_machine *machine,
					  const char *class_folder, const char *name)
{
	const struct gp_pci_device *nic = NULL;
	char link[PATH_MAX];

	if (gp_root_link(root, link, sizeof(link), "%s/%s", class_folder, name))
		nic = nic_in_link(machine, link);
	if (!nic && gp_root_link(root, link, sizeof(link), "%s/%s/device", class_folder, name))
		nic = nic_in_link(machine, link);
	return nic;
}

/* Replaces a bond's or VLAN's name with that of the first netdev below it. */
static bool step_down(const struct gp_root *root, char name[IF_NAMESIZE])
{
	static const char prefix[] = "lower_";
	struct gp_listing entries;
	bool found = false;

	gp_root_list(root, &entries, "sys/class/net/%s", name);
	for (size_t i = 0; !found && i < entries.count; i++) {
		const char *const entry = gp_listing_name(&entries, i);

		found = strncmp(entry, prefix, strlen(prefix)) == 0 &&
			gp_copy_string(name, IF_NAMESIZE, entry + strlen(prefix));
	}
	gp_listing_free(&entries);
	return found;
}

/* Soft-RoCE has no PCI device of its own: it sits where its netdev does. */
static void locate(const struct gp_root *root, const struct gp_machine *machine,
		   struct gp_port *port)
{
	const struct gp_pci_device *nic = nic_of(root, machine, DEVICES, port->device);
	char netdev[IF_NAMESIZE];

	memcpy(netdev, port->netdev, sizeof(netdev));
	for (unsigned depth = 0; !nic && netdev[0] && depth < DEEPEST_NETDEV; depth++) {
		nic = nic_of(root, machine, "sys/class/net", netdev);
		if (!nic && !step_down(root, netdev))
			break;
	}
	if (nic)
		port->pci = *nic;
}

static enum gp_port_state parse_state(const char *text)
{
	static const char *const inactive[] = {"0: NOP", "1: DOWN", "2: INIT", "3: ARMED",
					       "5: ACTIVE_DEFER"};

	for (size_t i = 0; i < GP_LENGTH(inactive); i++) {
		if (strcmp(text, inactive[i]) == 0)
			return GP_PORT_DOWN;
	}
	return strcmp(text, "4: ACTIVE") == 0 ? GP_PORT_ACTIVE : GP_PORT_UNKNOWN;
}

/* "200 Gb/sec (4X HDR)", or "2.5 Gb/sec (1X SDR)". */
static unsigned parse_rate(const char *text)
{
	char *rest;
	const unsigned long rate = strtoul(text, &rest, 10);

	return rate <= UINT16_MAX && strstr(rest, " Gb/sec") ? (unsigned)rate : 0;
}

static bool read_attribute(const struct gp_root *root, const struct gp_port *port, const char *name,
			   char *text, size_t size)
{
	const bool read = gp_root_read(root, text, size, DEVICES "/%s/ports/%u/%s", port->device,
				       port->number, name);

	if (!read)
		text[0] = '\0';
	gp_make_printable(text);
	return read;
}

static void read_port(const struct gp_root *root, const struct gp_machine *machine,
		      struct gp_port *port)
{
	char text[64];

	read_attribute(root, port, "state", text, sizeof(text));
	port->state = parse_state(text);
	read_attribute(root, port, "rate", text, sizeof(text));
	port->rate_gbps = parse_rate(text);
	read_attribute(root, port, "link_layer", text, sizeof(text));
	port->link_layer = strcmp(text, "InfiniBand") == 0 ? GP_LINK_INFINIBAND
			   : strcmp(text, "Ethernet") == 0 ? GP_LINK_ROCE
							   : GP_LINK_UNKNOWN;
	/* A port that is down may have no GID, but Soft-RoCE still names its netdev. */
	if (port->link_layer == GP_LINK_ROCE &&
	    !read_attribute(root, port, "gid_attrs/ndevs/0", port->netdev, sizeof(port->netdev)))
		read_attribute(root, port, "../../parent", port->netdev, sizeof(port->netdev));
	locate(root, machine, port);
	if (port->pci.vendor == GP_VENDOR_AMAZON && port->link_layer != GP_LINK_ROCE)
		port->link_layer = GP_LINK_EFA;
}

static bool read_device(const struct gp_root *root, const struct gp_machine *machine,
			const char *name, struct gp_ports *ports, struct gpupod_error *error)
{
	struct gp_listing numbers;
	bool good = true;

	gp_root_list(root, &numbers, DEVICES "/%s/ports", name);
	for (size_t i = 0; good && i < numbers.count; i++) {
		struct gp_port port = {0};
		uint64_t number;

		if (!gp_copy_string(port.device, sizeof(port.device), name) ||
		    !gp_parse_number(gp_trimmed(gp_listing_name(&numbers, i)), 0, UINT16_MAX,
				     &number, error))
			continue;
		port.number = (unsigned)number;
		read_port(root, machine, &port);
		good = gp_ports_add(ports, &port, error);
	}
	gp_listing_free(&numbers);
	return good;
}

bool gp_ports_read(const struct gp_root *root, const struct gp_machine *machine,
		   struct gp_ports *ports, struct gpupod_error *error)
{
	struct gp_listing devices;
	bool good = true;

	ports->count = 0;
	gp_root_list(root, &devices, DEVICES);
	for (size_t i = 0; good && i < devices.count; i++)
		good = read_device(root, machine, gp_listing_name(&devices, i), ports, error);
	gp_listing_free(&devices);
	return good;
}

static bool comes_before(const struct gp_port *a, const struct gp_port *b)
{
	if (a->pci.address != b->pci.address)
		return a->pci.address < b->pci.address;

	const int order = strverscmp(a->device, b->device);
	return order ? order < 0 : a->number < b->number;
}

bool gp_ports_add(struct gp_ports *ports, const struct gp_port *port, struct gpupod_error *error)
{
	if (ports->count == GP_MAX_PORTS)
		return gp_fail(error, "more than the limit of %d RDMA ports", GP_MAX_PORTS);

	unsigned i = ports->count++;
	for (; i > 0 && comes_before(port, &ports->items[i - 1]); i--)
		ports->items[i] = ports->items[i - 1];
	ports->items[i] = *port;
	return true;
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
