/* What the first node does besides its own part: it gives the orders, and keeps the answers. */
#ifndef GPUPOD_VERIFY_LEADER_H
#define GPUPOD_VERIFY_LEADER_H

#include "cli/verify/ring.h"
#include "cli/verify/worker.h"

/* Runs the whole test. Faults are results, not failures. Either way, free() the ring's members. */
bool gp_lead(struct gp_worker *worker, struct gp_ring *ring, struct gpupod_error *error);

#endif
