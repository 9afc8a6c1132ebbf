/* NCCL's topology files, in which a cloud says what PCIe switches its guests cannot see. */
#ifndef GPUPOD_NCCL_TOPOLOGY_H
#define GPUPOD_NCCL_TOPOLOGY_H

#include "common/base/error.h"
#include "common/topology/machine.h"

#define GP_NCCL_TOPOLOGY_MAX_BYTES (1 << 20)
#define GP_NCCL_TOPOLOGY_MAX_DEPTH 32

struct gp_nccl_fit {
	gp_mask listed;    /* the machine's GPUs that the file names */
	gp_mask misplaced; /* those to which it gives other CPUs than the kernel does */
};

/*
 * Puts the machine's GPUs and NICs in the switch trees that the file shows. Nothing else is taken
 * from it. On failure the machine is unchanged, and the error names `name` and the line.
 */
bool gp_nccl_topology_apply(const char *name, const char *text, size_t length,
			    struct gp_machine *machine, struct gp_nccl_fit *fit,
			    struct gpupod_error *error);

#endif
