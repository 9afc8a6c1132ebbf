/* Runs work that may hang or crash in a child process, with a time limit. */
#ifndef GPUPOD_CHILD_H
#define GPUPOD_CHILD_H

#include <stddef.h>

#include "common/base/error.h"

struct gp_child_work {
	const char *name; /* for messages, such as "NVML" */
	/* Fills `result`, which starts zeroed and must hold no pointers. */
	bool (*run)(const void *input, void *result, struct gpupod_error *error);
	const void *input;
	size_t result_size;
	unsigned time_limit_ms;
};

enum gp_child_outcome {
	GP_CHILD_DONE,
	GP_CHILD_FAILED, /* it reported an error, crashed or could not start */
	GP_CHILD_TIMED_OUT,
};

/*
 * Writes `result` when the work is done, and `error` otherwise. It returns in time even if the
 * child is stuck in the kernel. The child's standard streams lead nowhere.
 */
enum gp_child_outcome gp_child_run(const struct gp_child_work *work, void *result,
				   struct gpupod_error *error);

#endif
