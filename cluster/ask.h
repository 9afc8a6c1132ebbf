/* Takes a snapshot by Slurm's public RPCs. They block, so no hook of slurmctld may call this. */
#ifndef GPUPOD_ASK_H
#define GPUPOD_ASK_H

#include "cluster/snapshot.h"

/*
 * Slurm 22.05 leaves powered-down cloud nodes out of its list, but describes each one that is
 * asked for by name. That takes an RPC a node, so this many are asked for again in one snapshot,
 * and the others are taken from the last.
 */
#define GP_HIDDEN_NODES_PER_SNAPSHOT 100

/* Returns one for gp_snapshot_free(), or NULL. `last` may be NULL. */
struct gp_snapshot *gp_ask_slurm(const struct gp_snapshot *last, struct gpupod_error *error);

#endif
