#include "common/topology/netdevs.h"

#include <string.h>

bool gp_netdevs_add(struct gp_ports *ports, const char *name, const struct gp_pci_device *nic,
		    enum gp_port_state state, unsigned rate_gbps, struct gpupod_error *error)
{
	struct gp_port port = {
		.link_layer = GP_LINK_TCP, .state = state, .rate_gbps = rate_gbps, .pci = *nic};

	if (!gp_copy_string(port.netdev, sizeof(port.netdev), name))
		return true;
	gp_make_printable(port.netdev);
	memcpy(port.device, port.netdev, sizeof(port.netdev));
	return gp_ports_add(ports, &port, error);
}

static enum gp_port_state read_state(const struct gp_root *root, const char *name)
{
	char state[32];

	if (!gp_root_read(root, state, sizeof(state), "sys/class/net/%s/operstate", name))
		return GP_PORT_UNKNOWN;
	if (strcmp(state, "up") == 0)
		return GP_PORT_ACTIVE;
	return gp_list_contains("down lowerlayerdown notpresent dormant testing", state)
		       ? GP_PORT_DOWN
		       : GP_PORT_UNKNOWN;
}

static unsigned read_rate(const struct gp_root *root, const char *name)
{
	struct gpupod_error ignored;
	uint64_t mbps;
	char text[32];

	return gp_root_read(root, text, sizeof(text), "sys/class/net/%s/speed", name) &&
			       gp_parse_number(gp_trimmed(text), 0, INT32_MAX, &mbps, &ignored)
		       ? (unsigned)(mbps / 1000)
		       : 0;
}

bool gp_netdevs_read(const struct gp_root *root, const struct gp_machine *machine,
		     struct gp_ports *ports, struct gpupod_error *error)
{
	bool good = true;

	ports->count = 0;
	for (unsigned i = 0; good && i < machine->nic_count; i++) {
		const struct gp_pci_device *const nic = &machine->nics[i];
		struct gp_listing names;

		gp_root_list(root, &names, "sys/bus/pci/devices/%s/net",
			     gp_pci_name(nic->address).text);
		for (size_t n = 0; good && n < names.count; n++) {
			const char *const name = gp_listing_name(&names, n);

			good = gp_netdevs_add(ports, name, nic, read_state(root, name),
					      read_rate(root, name), error);
		}
		gp_listing_free(&names);
	}
	return good;
}
