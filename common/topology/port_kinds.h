/* Tells an adapter's own ports from the other things that sysfs lists as RDMA ports. */
#ifndef GPUPOD_PORT_KINDS_H
#define GPUPOD_PORT_KINDS_H

#include "common/topology/ports.h"

/* What the vital product data (VPD) of an NVSwitch's management function holds. */
#define GP_NVSWITCH_MARK "SMDL=SW_MNG"

/* The kind of an RDMA device's ports, as far as the device tells it. */
enum gp_port_kind gp_device_kind(const struct gp_root *root, const char *device);

/* Whether the port stands for another function in its adapter's switch. `earlier` lacks it. */
bool gp_port_is_representor(const struct gp_root *root, const struct gp_ports *earlier,
			    const struct gp_port *port);

/* Sets the kind of the ports that manage NVSwitches. Root's answer is kept until a reboot. */
void gp_ports_find_nvswitches(const struct gp_root *root, struct gp_ports *ports);

/* Sets the kinds of an XML file's ports, as far as their PCI ids and links show them. */
void gp_ports_infer_kinds(struct gp_ports *ports);

#endif
