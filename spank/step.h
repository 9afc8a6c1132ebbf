/* What spank_gpupod.so calls in gpupod_step.so, which lies beside it. */
#ifndef GPUPOD_SPANK_STEP_H
#define GPUPOD_SPANK_STEP_H

#include <stdint.h>

#include <slurm/spank.h>

#include "common/config/options.h"

#define GP_STEP_LIBRARY "gpupod_step.so"
#define GP_STEP_HOOKS "gpupod_step_hooks"

struct gp_step_request {
	int argc; /* the plugstack arguments */
	char **argv;
	struct gp_options options;   /* those given as options */
	struct gpupod_error refusal; /* of an option; else empty */
};

struct gp_step_hooks {
	/*
	 * Runs as root, once for each step and node.
	 * It cannot fail, since that would drain the node.
	 */
	void (*prepare)(spank_t spank, const struct gp_step_request *request);
	/* Runs as root for each task, once Slurm has bound it and before it goes on. */
	void (*admit_task)(spank_t spank);
	/*
	 * Runs as the user in each task, just before the program.
	 * False keeps that from starting.
	 */
	bool (*start_task)(spank_t spank);
	/* Runs as root after each task has ended. */
	void (*end_task)(spank_t spank);
	/* Runs as root once the node's tasks have ended and their output has been sent. */
	void (*finish)(spank_t spank);
};

extern const struct gp_step_hooks gpupod_step_hooks;

#endif
