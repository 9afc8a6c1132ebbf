/* The topology file that the job's NCCL will read, which need not be the one that paired rails. */
#ifndef GPUPOD_HEALTH_NCCL_LAYOUT_H
#define GPUPOD_HEALTH_NCCL_LAYOUT_H

#include "common/health/facts.h"
#include "common/topology/nccl_topology.h"

struct gp_nccl_layout_facts {
	bool known; /* also where it cannot be opened, since NCCL then goes without */
	bool malformed;
	char problem[160]; /* why it was not read; else empty */
	struct gp_nccl_topology file;
};

extern const struct gp_reading gp_nccl_layout_reading;

/* Whether there is a file to read. Otherwise the reading gives nothing. */
bool gp_nccl_reads_topology(const struct gp_scope *scope);

#endif
