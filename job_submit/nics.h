/* The pod's network as a GRES: the key nic_gres. */
#ifndef GPUPOD_NICS_H
#define GPUPOD_NICS_H

#include "job_submit/verdict.h"

/*
 * Gives a multi-node job the same share of each node's NICs as it has of the GPUs, unless that
 * would cost it something. Call it on a closed verdict.
 */
void gp_give_nics(const struct gp_request *request, bool whole, struct gp_verdict *verdict);

#endif
