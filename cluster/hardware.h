/* What one node offers to jobs. */
#ifndef GPUPOD_HARDWARE_H
#define GPUPOD_HARDWARE_H

#include "common/base/words.h"

struct gp_hardware {
	const char *gres;        /* as Slurm shows it: "gpu:a100:8(S:0-1),nic:8" */
	struct gp_span gpu_type; /* the first of them; empty if they have none */
	uint32_t gpu_types;      /* how many items of `gres` are GPUs */
	uint32_t gpus;
	uint32_t cpus;     /* those that jobs can have */
	uint32_t all_cpus; /* with the specialized ones */
	uint32_t sockets;
	uint32_t cores_per_socket;
	uint32_t threads_per_core;
	uint32_t cpus_per_core; /* 1 where slurm.conf counts only the cores */
	uint32_t memory;        /* MB that jobs can have */
	uint32_t tmp_disk;      /* MB */
};

/* Sets `gres`, which must outlive the hardware, and what follows from it. */
void gp_hardware_set_gres(struct gp_hardware *hardware, const char *gres);

/* How many it has of a GRES. An empty `type` is any. */
uint64_t gp_hardware_count(const struct gp_hardware *hardware, struct gp_span name,
			   struct gp_span type);

/* The same for "name" or "name:type". */
uint64_t gp_hardware_count_named(const struct gp_hardware *hardware, const char *gres);

/* The same for its GPUs, and quicker. */
uint32_t gp_hardware_gpus(const struct gp_hardware *hardware, struct gp_span type);

/* Whether the two have as many GPUs, of the same one type. */
bool gp_hardware_same_gpus(const struct gp_hardware *a, const struct gp_hardware *b);

/* Whether its GPUs are of several types, or MIG slices, such as "a100_3g.20gb". */
bool gp_hardware_is_sliced(const struct gp_hardware *hardware);

/* An order in which equal hardware stands together. */
int gp_hardware_compare(const struct gp_hardware *a, const struct gp_hardware *b);

/* Whether Slurm takes these for the same type. */
bool gp_gres_same_type(struct gp_span a, struct gp_span b);

#endif
