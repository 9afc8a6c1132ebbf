/* The all-reduce itself, on all the GPUs that this process sees. */
#ifndef GPUPOD_NCCL_REDUCE_H
#define GPUPOD_NCCL_REDUCE_H

#include "cli/nccl/protocol.h"
#include "common/base/error.h"

/* Sets the version and the GPU count. A node without a driver has no GPUs, and is no failure. */
bool gp_reduce_prepare(struct gp_nccl_state *state, struct gpupod_error *error);

/* NCCL then listens for the job's ranks, on the interface that NCCL_SOCKET_IFNAME chooses. */
bool gp_reduce_make_id(struct gp_nccl_id *id, struct gpupod_error *error);

/*
 * Times the all-reduce, sets the bus bandwidth and checks the sums. It can hang, and
 * leaves the GPUs to be freed when the process ends.
 */
bool gp_reduce_run(const struct gp_nccl_job *job, struct gp_nccl_state *state,
		   struct gpupod_error *error);

#endif
