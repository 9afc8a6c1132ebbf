/* Ports for a platform whose rails are plain network interfaces. */
#ifndef GPUPOD_NETDEVS_H
#define GPUPOD_NETDEVS_H

#include "common/topology/ports.h"

/* Replaces `ports` with one for each interface of each NIC, read from sysfs. */
bool gp_netdevs_read(const struct gp_root *root, const struct gp_machine *machine,
		     struct gp_ports *ports, struct gpupod_error *error);

/* Adds the port of one interface. A name that no interface can have is passed over. */
bool gp_netdevs_add(struct gp_ports *ports, const char *name, const struct gp_pci_device *nic,
		    enum gp_port_state state, unsigned rate_gbps, struct gpupod_error *error);

#endif
