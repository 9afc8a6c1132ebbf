/*
 * Lets a step's tasks tell each other their GPUs. Under --gpus-per-task or --gpu-bind a task can
 * open only its own, and which the others have depends on the release of Slurm and on gres.conf.
 */
#ifndef GPUPOD_SPANK_PEERS_H
#define GPUPOD_SPANK_PEERS_H

#include <stdbool.h>

#include "common/base/array.h"

struct gp_peers;

/*
 * Call it before the tasks fork.
 * The memory is theirs until they exec; slurmstepd never reads it.
 */
struct gp_peers *gp_peers_create(unsigned task_count);

/* Every task calls this once, with an empty set if it does not know its GPUs. */
void gp_peers_publish(struct gp_peers *peers, unsigned rank, gp_mask gpus);

/* Waits a few seconds at most for all to publish. A task whose GPUs are unknown has none. */
const gp_mask *gp_peers_collect(struct gp_peers *peers);

/* True for the first task that asks, so that a failure which all of them meet is told once. */
bool gp_peers_first_to_fail(struct gp_peers *peers);

#endif
