/* What the two readers of PCIe facts share. */
#ifndef GPUPOD_HEALTH_PCIE_H
#define GPUPOD_HEALTH_PCIE_H

#include "common/health/facts.h"
#include "common/node/node.h"

/* A link's width and speed from a device's file, such as "max_link_width". 0 if unreadable. */
uint8_t gp_pcie_width(const struct gp_root *root, gp_pci_address device, const char *file);
uint16_t gp_pcie_speed(const struct gp_root *root, gp_pci_address device, const char *file);

/* Reads the layout for all of the node's GPUs and rails, or takes it from the cache. */
void gp_pcie_layout_read(const struct gp_node *node, struct gp_pcie_layout *layout);

enum gp_platform gp_platform_read(const struct gp_root *root);

#endif
