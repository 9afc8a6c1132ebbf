#include "common/topology/port_kinds.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/os/cache.h"

#define DEVICE GP_RDMA_DEVICES "/%s"

/* The bridge to an HGX board's NVSwitches is a ConnectX-7 with two lanes of PCIe 4. */
#define BRIDGE_MODEL 0x1021
#define BRIDGE_LANES "2"
#define BRIDGE_LINK_GBPS 31
#define BRIDGE_BOARD_ID "MT_0000001121"

/* The firmware hands over VPD a word at a time, and all ports together have only 3 s. */
#define VPD_BUDGET_MS 1000

static bool reads_as(const struct gp_root *root, const char *device, const char *file,
		     const char *expected)
{
	char text[32];

	return gp_root_read(root, text, sizeof(text), DEVICE "/%s", device, file) &&
	       strcmp(text, expected) == 0;
}

enum gp_port_kind gp_device_kind(const struct gp_root *root, const char *device)
{
	char link[PATH_MAX];

	if (strncmp(device, "smi", strlen("smi")) == 0)
		return GP_PORT_SMI;
	if (reads_as(root, device, "node_type", "4: RNIC"))
		return GP_PORT_IWARP;
	if (gp_root_access(root, F_OK, DEVICE "/parent", device))
		return GP_PORT_SOFT_ROCE;
	if (gp_root_link(root, link, sizeof(link), DEVICE "/device", device) &&
	    strstr(link, ".sf."))
		return GP_PORT_SCALABLE_FUNCTION;
	return gp_root_access(root, F_OK, DEVICE "/device/physfn", device)
		       ? GP_PORT_VIRTUAL_FUNCTION
		       : GP_PORT_PHYSICAL;
}

static bool shares_function(const struct gp_ports *ports, const struct gp_port *port)
{
	for (unsigned i = 0; port->pci.vendor && i < ports->count; i++) {
		if (ports->items[i].pci.address == port->pci.address)
			return true;
	}
	return false;
}

/*
 * Its netdev has a name such as pf0vf1 or c1pf0sf2, but only a GID would lead there. Each of an
 * mlx5 card's own ports is port 1 of a PCI function.
 */
bool gp_port_is_representor(const struct gp_root *root, const struct gp_ports *earlier,
			    const struct gp_port *port)
{
	char name[32];

	if (port->link_layer != GP_LINK_ROCE ||
	    (port->number == 1 && !shares_function(earlier, port)))
		return false;
	if (!*port->netdev)
		return port->number > 1 && port->pci.vendor == GP_VENDOR_MELLANOX &&
		       port->pci.model >= GP_FIRST_MLX5_MODEL;
	return gp_root_read(root, name, sizeof(name), "sys/class/net/%s/phys_port_name",
			    port->netdev) &&
	       fnmatch("*pf[0-9]*", name, 0) == 0;
}

static bool may_be_bridge(const struct gp_port *port)
{
	return port->kind == GP_PORT_PHYSICAL && port->link_layer != GP_LINK_ROCE &&
	       port->link_layer != GP_LINK_EFA;
}

static bool has_bridges_model(const struct gp_port *port)
{
	return port->pci.vendor == GP_VENDOR_MELLANOX && port->pci.model == BRIDGE_MODEL;
}

/* Any user can read these signs. */
static bool looks_like_bridge(const struct gp_root *root, const struct gp_port *port)
{
	return reads_as(root, port->device, "board_id", BRIDGE_BOARD_ID) ||
	       (has_bridges_model(port) &&
		reads_as(root, port->device, "device/max_link_width", BRIDGE_LANES));
}

static bool has_mark(const struct gp_root *root, const struct gp_port *port)
{
	char vpd[1024];
	const int fd = gp_root_open_file(root, DEVICE "/device/vpd", port->device);

	if (fd < 0)
		return false;

	const ssize_t length = read(fd, vpd, sizeof(vpd));
	close(fd);
	return length > 0 &&
	       memmem(vpd, (size_t)length, GP_NVSWITCH_MARK, strlen(GP_NVSWITCH_MARK));
}

/* Only some of the bridge's functions have the mark. */
static void find_bridges(const struct gp_root *root, const struct gp_ports *ports,
			 bool is_bridge[GP_MAX_PORTS])
{
	const uint64_t deadline = gp_now_ms() + VPD_BUDGET_MS;

	memset(is_bridge, 0, GP_MAX_PORTS * sizeof(*is_bridge));
	for (unsigned i = 0; i < ports->count; i++) {
		const struct gp_port *const port = &ports->items[i];

		if (is_bridge[i] || !may_be_bridge(port) ||
		    !(looks_like_bridge(root, port) ||
		      (gp_now_ms() < deadline && has_mark(root, port))))
			continue;
		for (unsigned j = 0; j < ports->count; j++)
			is_bridge[j] |= gp_ports_share_card(port, &ports->items[j]);
	}
}

void gp_ports_find_nvswitches(const struct gp_root *root, struct gp_ports *ports)
{
	bool is_bridge[GP_MAX_PORTS];
	struct gp_cache_entry entry = {
		.name = "nvswitch-ports", .size = sizeof(is_bridge), .readable_by_users = true};
	bool possible = false;

	for (unsigned i = 0; i < ports->count; i++) {
		const struct gp_port *const port = &ports->items[i];
		const uint64_t fields[] = {port->pci.address, may_be_bridge(port)};

		entry.key =
			gp_hash(gp_hash_string(entry.key, port->device), fields, sizeof(fields));
		possible |= may_be_bridge(port);
	}
	if (!possible)
		return;
	if (!gp_cache_load(root, &entry, is_bridge)) {
		find_bridges(root, ports, is_bridge);
		gp_cache_store(root, &entry, is_bridge);
	}
	for (unsigned i = 0; i < ports->count; i++) {
		if (is_bridge[i])
			ports->items[i].kind = GP_PORT_NVSWITCH;
	}
}

static bool has_adapter_on_bus(const struct gp_ports *ports, const struct gp_port *port)
{
	for (const struct gp_port *other = ports->items; other < port; other++) {
		if (other->pci.vendor == GP_VENDOR_MELLANOX && !gp_is_virtual_model(&other->pci) &&
		    other->pci.address >> 8 == port->pci.address >> 8)
			return true;
	}
	return false;
}

void gp_ports_infer_kinds(struct gp_ports *ports)
{
	for (unsigned i = 0; i < ports->count; i++) {
		struct gp_port *const port = &ports->items[i];

		if (may_be_bridge(port) && has_bridges_model(port) &&
		    port->pci.link_gbps == BRIDGE_LINK_GBPS)
			port->kind = GP_PORT_NVSWITCH;
		else if (gp_is_virtual_model(&port->pci) && has_adapter_on_bus(ports, port))
			port->kind = GP_PORT_VIRTUAL_FUNCTION;
	}
}
