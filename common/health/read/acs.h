/* Access control services (ACS) in a PCIe port's configuration space, which only root may read. */
#ifndef GPUPOD_HEALTH_ACS_H
#define GPUPOD_HEALTH_ACS_H

#include "common/health/facts.h"

struct gp_acs {
	bool known;
	uint16_t control;
};

/* Whether the port has the capability; if so, `offset` is where. */
enum gp_answer gp_acs_find(const struct gp_root *root, gp_pci_address port, uint16_t *offset);

struct gp_acs gp_acs_read(const struct gp_root *root, gp_pci_address port, uint16_t offset);

/* Writes a configuration space with nothing else in it, as a real one has a serial number. */
void gp_acs_capture(struct gp_folder *folder, gp_pci_address port, bool has_acs, uint16_t control);

#endif
