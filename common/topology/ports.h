/* A node's RDMA ports. Their names and states can change at any time, so they are never cached. */
#ifndef GPUPOD_PORTS_H
#define GPUPOD_PORTS_H

#include <net/if.h>

#include "common/base/text.h"
#include "common/os/sysroot.h"
#include "common/topology/machine.h"

#define GP_MAX_PORTS 256

/* In order of preference, where a node has several that are equally near its GPUs. */
enum gp_link_layer {
	GP_LINK_INFINIBAND,
	GP_LINK_EFA,
	GP_LINK_ROCE,
	GP_LINK_TCP, /* a netdev without RDMA, which only a profile makes a port of */
	GP_LINK_UNKNOWN,
};

enum gp_port_state {
	GP_PORT_UNKNOWN, /* unreadable or garbled */
	GP_PORT_DOWN,    /* anything short of ACTIVE */
	GP_PORT_ACTIVE,
};

enum gp_port_role {
	GP_PORT_UNUSED, /* storage, front end or uncabled */
	GP_PORT_RAIL,   /* carries GPU traffic, or is at fault if it is not active */
};

struct gp_port {
	char device[64];          /* "mlx5_0" */
	char netdev[IF_NAMESIZE]; /* of a RoCE or TCP port; else empty */
	unsigned number;
	enum gp_link_layer link_layer;
	enum gp_port_state state;
	unsigned rate_gbps;       /* 0 if unknown */
	struct gp_pci_device pci; /* all zero if it has no PCI device */

	/* See rails.h. */
	enum gp_port_role role;
	gp_mask home_gpus; /* whose rail it is when all is well */
	gp_mask gpus;      /* which use it now; empty unless it is an active rail */
};

/* In PCI order, then by name and number. */
struct gp_ports {
	unsigned count;
	struct gp_port items[GP_MAX_PORTS];
};

/* Reads the ports from sysfs. A node without any is no error. */
bool gp_ports_read(const struct gp_root *root, const struct gp_machine *machine,
		   struct gp_ports *ports, struct gpupod_error *error);

/* Adds a port in its place in the order. */
bool gp_ports_add(struct gp_ports *ports, const struct gp_port *port, struct gpupod_error *error);

/* Whether `name` is the port's device, device:number, netdev or PCI address. */
bool gp_port_is_named(const struct gp_port *port, struct gp_span name);

/* Adds "mlx5_0:1", or the netdev of a TCP port. */
void gp_port_describe(const struct gp_port *port, struct gp_text *text);

const char *gp_link_layer_name(enum gp_link_layer link_layer);
const char *gp_port_state_name(enum gp_port_state state);

#endif
