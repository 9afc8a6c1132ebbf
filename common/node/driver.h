/* What NVIDIA's driver says of each GPU, in proc/driver/nvidia/gpus/ADDRESS/information. */
#ifndef GPUPOD_DRIVER_H
#define GPUPOD_DRIVER_H

#include "common/os/child.h"
#include "common/topology/machine.h"

#define GP_DRIVER_GPUS "proc/driver/nvidia/gpus"

/* Starts as {0}. A GPU in none of the sets has no description, or a garbled one. */
struct gp_driver {
	gp_mask described; /* these have a minor number, which follows no order, and a UUID */
	gp_mask excluded;
	gp_mask stalled; /* the driver did not answer in time */
	unsigned minors[GP_MAX_GPUS];
	char uuids[GP_MAX_GPUS][48];
};

/* The GPUs that it drives, as far as is known. */
static inline gp_mask gp_driver_gpus(const struct gp_driver *driver)
{
	return (driver->described & ~driver->excluded) | driver->stalled;
}

/* Takes the text of one GPU's file. */
void gp_driver_parse(const char *information, unsigned gpu, struct gp_driver *driver);

/* Each GPU is a stage of `child`, as reading its file takes the driver's locks. */
void gp_driver_read(struct gp_child *child, const struct gp_root *root,
		    const struct gp_machine *machine, struct gp_driver *driver);

#endif
