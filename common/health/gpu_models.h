/* The GPUs that are mounted on a board of four or eight, and never plugged in as cards. */
#ifndef GPUPOD_HEALTH_GPU_MODELS_H
#define GPUPOD_HEALTH_GPU_MODELS_H

#include "common/topology/machine.h"

/* Where the board's NVSwitches are. */
enum gp_switches {
	GP_SWITCHES_ON_PCI,   /* if it has any: a board of four has none */
	GP_SWITCHES_ON_BOARD, /* but they are no PCI devices */
	GP_SWITCHES_IN_RACK,  /* where their Fabric Manager runs too */
};

struct gp_gpu_model {
	uint16_t id;   /* PCI's */
	uint8_t links; /* to the NVSwitches; 0 if not known */
	bool has_c2c;  /* to a Grace CPU */
	enum gp_switches switches;
};

/* NULL for any other GPU. */
const struct gp_gpu_model *gp_gpu_model(const struct gp_gpu *gpu);

/* Whether the machine has a GPU of such a board. */
bool gp_has_switches(const struct gp_machine *machine, enum gp_switches switches);

#endif
