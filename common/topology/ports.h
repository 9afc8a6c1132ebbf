/* A node's RDMA ports. Their names and states can change at any time, so they are never cached. */
#ifndef GPUPOD_PORTS_H
#define GPUPOD_PORTS_H

#include <net/if.h>

#include "common/base/text.h"
#include "common/os/sysroot.h"
#include "common/topology/machine.h"

#define GP_MAX_PORTS 256
#define GP_RDMA_DEVICES "sys/class/infiniband"
#define GP_VENDOR_MELLANOX 0x15b3
#define GP_FIRST_MLX5_MODEL 0x1011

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
	GP_PORT_DOWN,    /* anything short of ACTIVE, or an EFA without carrier */
	GP_PORT_ACTIVE,
};

enum gp_port_kind {
	GP_PORT_PHYSICAL, /* an adapter's own; a guest takes its virtual functions for such */
	GP_PORT_VIRTUAL_FUNCTION, /* of SR-IOV, on the host */
	GP_PORT_SCALABLE_FUNCTION,
	GP_PORT_SOFT_ROCE,
	GP_PORT_IWARP,       /* its link layer reads as RoCE's, but NCCL cannot connect over it */
	GP_PORT_REPRESENTOR, /* of a function, on an adapter in switchdev mode */
	GP_PORT_SMI,         /* one plane of a port, for the subnet manager */
	GP_PORT_NVSWITCH,    /* leads only to this node's NVSwitches */
};

enum gp_port_role {
	GP_PORT_UNUSED,      /* storage, front end or uncabled */
	GP_PORT_RAIL,        /* carries GPU traffic, or is at fault if it is not active */
	GP_PORT_FORMER_RAIL, /* out of service: it is neither used, nor judged, nor missed */
};

struct gp_port {
	char device[64];          /* "mlx5_0" */
	char netdev[IF_NAMESIZE]; /* of a RoCE or TCP port; else empty */
	unsigned number;
	enum gp_link_layer link_layer;
	enum gp_port_kind kind;
	enum gp_port_state state;
	bool awaits_manager;      /* it is down, but has a link */
	bool lacks_carrier;       /* it is down, though sysfs calls it active */
	bool is_front_end;        /* its netdev has the default route */
	bool is_out_of_service;   /* the site lists it so */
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

/* Adds a port in its place in the order. A full list loses one that is no adapter's own. */
bool gp_ports_add(struct gp_ports *ports, const struct gp_port *port, struct gpupod_error *error);

/* Replaces a bond's or VLAN's name with that of the first netdev below it, if there is one. */
bool gp_netdev_step_down(const struct gp_root *root, char name[IF_NAMESIZE]);

/* A VLAN on a bond on a card is three deep. The limit ends a loop in a damaged capture. */
#define GP_DEEPEST_NETDEV 4

/* False for the kinds that lead to no other node, whatever a site lists. */
bool gp_port_leaves_node(const struct gp_port *port);

/* Whether a cable joins the port to a switch that is on. */
bool gp_port_has_link(const struct gp_port *port);

/* Whether its PCI id is that of a ConnectX's virtual function. */
bool gp_is_virtual_model(const struct gp_pci_device *pci);

/* Whether that PCI function has a port. */
bool gp_ports_have_function(const struct gp_ports *ports, gp_pci_address address);

bool gp_ports_share_card(const struct gp_port *a, const struct gp_port *b);
bool gp_ports_share_model(const struct gp_port *a, const struct gp_port *b);

/* Whether `name` is the port's device, device:number, netdev or PCI address. */
bool gp_port_is_named(const struct gp_port *port, struct gp_span name);

/* Adds "mlx5_0:1", or the netdev of a TCP port. */
void gp_port_describe(const struct gp_port *port, struct gp_text *text);

const char *gp_link_layer_name(enum gp_link_layer link_layer);
const char *gp_port_state_name(enum gp_port_state state);

#endif
