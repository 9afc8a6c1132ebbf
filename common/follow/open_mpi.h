/* Open MPI binds its ranks unasked, with no regard to GPUs, and does not say what it chose. */
#ifndef GPUPOD_FOLLOW_OPEN_MPI_H
#define GPUPOD_FOLLOW_OPEN_MPI_H

#include "common/follow/tasks.h"

/* Whether that is where the lineage's first process, with that environment, got `mask`. */
bool gp_open_mpi_bound_unasked(const struct gp_machine *machine, const struct gp_lineage *lineage,
			       char *const environment[], const cpu_set_t *mask);

#endif
