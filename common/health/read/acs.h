/* Access control services (ACS) in a PCIe port's configuration space, which only root may read. */
#ifndef GPUPOD_HEALTH_ACS_H
#define GPUPOD_HEALTH_ACS_H

#include "common/health/facts.h"

/* Whether the port has the capability; if so, `offset` is where. */
enum gp_answer gp_acs_find(const struct gp_root *root, gp_pci_address port, uint16_t *offset);

struct gp_acs gp_acs_read(const struct gp_root *root, gp_pci_address port, uint16_t offset);

#endif
