/* Which physical GPUs a process's CUDA device numbers stand for. */
#ifndef GPUPOD_VISIBLE_H
#define GPUPOD_VISIBLE_H

#include "common/config/options.h"
#include "common/node/node.h"

struct gp_visible_gpus {
	gp_mask openable; /* CUDA numbers these in PCI order, whatever the node has besides */
	gp_mask gpus;     /* those that CUDA_VISIBLE_DEVICES selects */
	unsigned count;
	uint8_t order[GP_MAX_GPUS]; /* the GPU behind each of the program's device numbers */
	bool sliced;                /* it selects MIG slices, which cannot be renumbered */
};

/* Call it in the process concerned, since its device cgroup decides. `selection` may be NULL. */
bool gp_visible_find(const struct gp_node *node, const char *selection,
		     struct gp_visible_gpus *visible, struct gpupod_error *error);

/* The same for another process, which can open those GPUs. */
bool gp_visible_select(const struct gp_node *node, gp_mask openable, const char *selection,
		       struct gp_visible_gpus *visible, struct gpupod_error *error);

/* Adds the CUDA_VISIBLE_DEVICES that shows `own` and, for GP_VISIBLE_FIRST, then `peers`. */
void gp_visible_describe(const struct gp_visible_gpus *visible, enum gp_visible choice, gp_mask own,
			 gp_mask peers, struct gp_text *text);

#endif
