/* The CPUs of one worker of a launcher, planned without knowing of the step's other workers. */
#ifndef GPUPOD_PLAN_WORKERS_H
#define GPUPOD_PLAN_WORKERS_H

#include "common/config/launchers.h"
#include "common/plan/step.h"

struct gp_worker {
	struct gp_rank rank;
	unsigned device_count;
	const uint8_t *devices; /* the GPU behind each of its device numbers */
	bool shares_list;       /* its launcher has that list too, and so have the other workers */
};

/*
 * Each of the step's GPUs stands for a fixed share of its CPUs, and a launcher's workers divide
 * the shares of the GPUs that they see. So launchers on different GPUs never meet. Of `step`, it
 * takes the GPUs, CPUs, `bind` and `map`. It fails for a worker on a GPU that is not the step's,
 * and where those shares have fewer cores than there are workers.
 */
bool gp_plan_worker(const struct gp_machine *machine, const struct gp_step *step,
		    const struct gp_worker *worker, struct gp_task *place,
		    struct gpupod_error *error);

/* Whether nothing says which of its devices the worker uses, so that it is given a group. */
bool gp_worker_gets_a_group(const struct gp_worker *worker, enum gp_map map);

/*
 * Whether Open MPI could have given that rank `mask` unasked, out of `available`. By version and
 * number of ranks, it deals out cores, NUMA nodes or sockets in turn.
 */
bool gp_is_open_mpis_default(const struct gp_machine *machine, const cpu_set_t *available,
			     unsigned rank, const cpu_set_t *mask);

#endif
