/* Reads the ports from sysfs. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/topology/port_kinds.h"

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

bool gp_netdev_step_down(const struct gp_root *root, char name[IF_NAMESIZE])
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
	const struct gp_pci_device *nic = nic_of(root, machine, GP_RDMA_DEVICES, port->device);
	char netdev[IF_NAMESIZE];

	memcpy(netdev, port->netdev, sizeof(netdev));
	for (unsigned depth = 0; !nic && netdev[0] && depth < GP_DEEPEST_NETDEV; depth++) {
		nic = nic_of(root, machine, "sys/class/net", netdev);
		if (!nic && !gp_netdev_step_down(root, netdev))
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
	const bool read = gp_root_read(root, text, size, GP_RDMA_DEVICES "/%s/ports/%u/%s",
				       port->device, port->number, name);

	if (!read)
		text[0] = '\0';
	gp_make_printable(text);
	return read;
}

/* A netdev that was set down has no carrier either, and its `carrier` cannot be read. */
static bool has_lost_carrier(const struct gp_root *root, const char *netdev)
{
	char text[32];

	if (gp_root_read(root, text, sizeof(text), "sys/class/net/%s/flags", netdev) && *text &&
	    !(strtoul(text, NULL, 16) & IFF_UP))
		return false;
	if (gp_root_read(root, text, sizeof(text), "sys/class/net/%s/carrier", netdev) &&
	    strcmp(text, "0") == 0)
		return true;
	return gp_root_read(root, text, sizeof(text), "sys/class/net/%s/operstate", netdev) &&
	       strcmp(text, "lowerlayerdown") == 0;
}

/* EFA's driver calls every port active. Only a netdev, where the adapter has one, knows better. */
static void read_efa_carrier(const struct gp_root *root, struct gp_port *port)
{
	struct gp_listing netdevs;

	gp_root_list(root, &netdevs, GP_RDMA_DEVICES "/%s/device/net", port->device);
	port->lacks_carrier = port->state == GP_PORT_ACTIVE && netdevs.count > 0 &&
			      has_lost_carrier(root, gp_listing_name(&netdevs, 0));
	if (port->lacks_carrier)
		port->state = GP_PORT_DOWN;
	gp_listing_free(&netdevs);
}

/* A partial tree may have the device's folder, and no list of PCI devices. */
static bool is_efa(const struct gp_root *root, const struct gp_port *port)
{
	char vendor[16];

	if (port->pci.vendor || port->link_layer == GP_LINK_ROCE)
		return port->pci.vendor == GP_VENDOR_AMAZON && port->link_layer != GP_LINK_ROCE;
	return gp_root_read(root, vendor, sizeof(vendor), GP_RDMA_DEVICES "/%s/device/vendor",
			    port->device) &&
	       strtoul(vendor, NULL, 16) == GP_VENDOR_AMAZON;
}

static void read_port(const struct gp_root *root, const struct gp_machine *machine,
		      struct gp_port *port)
{
	char text[64];

	read_attribute(root, port, "state", text, sizeof(text));
	port->state = parse_state(text);
	port->awaits_manager = strcmp(text, "2: INIT") == 0 || strcmp(text, "3: ARMED") == 0;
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
	if (is_efa(root, port)) {
		port->link_layer = GP_LINK_EFA;
		read_efa_carrier(root, port);
	}
}

static bool read_device(const struct gp_root *root, const struct gp_machine *machine,
			const char *name, struct gp_ports *ports, struct gpupod_error *error)
{
	enum gp_port_kind kind = gp_device_kind(root, name);
	struct gp_listing numbers;
	bool good = true;

	gp_root_list(root, &numbers, GP_RDMA_DEVICES "/%s/ports", name);
	for (size_t i = 0; good && i < numbers.count; i++) {
		struct gp_port port = {0};
		uint64_t number;

		if (ports->count == GP_MAX_PORTS && kind != GP_PORT_PHYSICAL)
			break;
		if (!gp_copy_string(port.device, sizeof(port.device), name) ||
		    !gp_parse_number(gp_trimmed(gp_listing_name(&numbers, i)), 0, UINT16_MAX,
				     &number, error))
			continue;
		port.number = (unsigned)number;
		read_port(root, machine, &port);
		/* A device's own port comes before its representors. */
		if (kind == GP_PORT_PHYSICAL && gp_port_is_representor(root, ports, &port))
			kind = GP_PORT_REPRESENTOR;
		port.kind = kind;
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
	gp_root_list(root, &devices, GP_RDMA_DEVICES);
	for (size_t i = 0; good && i < devices.count; i++)
		good = read_device(root, machine, gp_listing_name(&devices, i), ports, error);
	gp_listing_free(&devices);
	gp_ports_find_nvswitches(root, ports);
	return good;
}
