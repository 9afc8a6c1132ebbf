/* NCCL's topology files, in which a cloud says what PCIe switches its guests cannot see. */
#ifndef GPUPOD_NCCL_TOPOLOGY_H
#define GPUPOD_NCCL_TOPOLOGY_H

#include "common/base/error.h"
#include "common/topology/machine.h"

#define GP_NCCL_TOPOLOGY_MAX_BYTES (1 << 20)
#define GP_NCCL_TOPOLOGY_MAX_DEPTH 32

/* The file that NCCL reads when NCCL_TOPO_FILE is not set. */
#define GP_NCCL_DEFAULT_TOPOLOGY "/var/run/nvidia-topologyd/virtualTopology.xml"

/* What a file says of one of the machine's devices. All is zero if it does not name it. */
struct gp_nccl_entry {
	uint32_t switch_tree; /* like no tree of the machine's own */
	struct gp_nccl_place place;
};

/* Its entries are in the order of the machine's devices. It holds no pointers. */
struct gp_nccl_topology {
	gp_mask listed;    /* the GPUs that the file names */
	gp_mask misplaced; /* those to which it gives other CPUs than the kernel does */
	struct gp_nccl_entry gpus[GP_MAX_GPUS];
	struct gp_nccl_entry nics[GP_MAX_NICS];
};

/* On failure `topology` is unchanged, and the error names `name` and the line. */
bool gp_nccl_topology_parse(const char *name, struct gp_span text, const struct gp_machine *machine,
			    struct gp_nccl_topology *topology, struct gpupod_error *error);

#endif
