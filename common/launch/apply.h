/* Puts the calling process in its place: the last step, shared by the plugin and `gpupod exec`. */
#ifndef GPUPOD_APPLY_H
#define GPUPOD_APPLY_H

#include "common/launch/exports.h"
#include "common/node/exported.h"
#include "common/node/visible.h"

struct gp_application {
	const struct gp_export_context *context;
	const struct gp_options *options;
	const struct gp_visible_gpus *visible;
	gp_mask step_gpus;
	bool keep_cpus; /* the user has chosen them, or the memory, already */
	bool keep_memory;
	const struct gp_environment_editor *editor;
	void (*say)(void *context, const char *line); /* gets the editor's context */
};

/*
 * Sets the CPU mask, the memory policy and CUDA_VISIBLE_DEVICES as the options ask, and exports
 * `vars` with the task's added. A replayed node binds nothing. What fails is said in one line and
 * the rest is still done. If the mask is left alone, task->cpus becomes that mask.
 */
void gp_apply(const struct gp_application *application, struct gp_task *task, struct gp_vars *vars);

#endif
