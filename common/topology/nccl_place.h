/* Where NCCL takes a PCI device to be, and how far apart it takes two of them to be. */
#ifndef GPUPOD_NCCL_PLACE_H
#define GPUPOD_NCCL_PLACE_H

#include <stdbool.h>
#include <stdint.h>

/* NCCL's kinds of path, nearest first. Its *_LEVEL variables name the farthest that it may use. */
enum gp_nccl_distance {
	GP_NCCL_LOC,
	GP_NCCL_NVL,
	GP_NCCL_NVB,
	GP_NCCL_C2C,
	GP_NCCL_PIX, /* one PCIe switch */
	GP_NCCL_PXB, /* several */
	GP_NCCL_P2C, /* C2C to the CPU, and then PCIe */
	GP_NCCL_PXN, /* NVLink to another GPU, and then that one's path */
	GP_NCCL_PHB, /* through the CPU, within a NUMA node */
	GP_NCCL_SYS,
};

struct gp_switch_model {
	uint16_t vendor;
	uint16_t device;
	uint16_t subsystem_vendor;
	uint16_t subsystem_device;
};

struct gp_nccl_place {
	bool known;
	uint16_t absorbs; /* the model of the switches below that count as part of this one; or 0 */
	int32_t numa;     /* -1 for none */
	uint64_t top_switch; /* this and the next are equal for the same switch, and 0 for none */
	uint64_t own_switch;
};

/* Moves a place down into the switch at `address`. */
void gp_nccl_place_enter(struct gp_nccl_place *place, uint64_t address,
			 struct gp_switch_model model);

/* GP_NCCL_PIX, PXB, PHB or SYS. Unless both places are known, it is the nearest of those. */
enum gp_nccl_distance gp_nccl_place_distance(const struct gp_nccl_place *a,
					     const struct gp_nccl_place *b);

const char *gp_nccl_distance_name(enum gp_nccl_distance distance);

#endif
