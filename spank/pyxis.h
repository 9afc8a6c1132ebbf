/*
 * pyxis lets an image's variables overwrite the job's, but for those named in --container-env.
 * These functions have gpupod's variables treated as if named there, whichever plugin runs first.
 * Without pyxis they leave the task's environment as it was.
 */
#ifndef GPUPOD_SPANK_PYXIS_H
#define GPUPOD_SPANK_PYXIS_H

#include <sys/stat.h>

#include "common/base/text.h"
#include "common/base/vars.h"
#include "spank/job.h"

/* Starts as {0}. */
struct gp_pyxis {
	struct gp_text names;        /* the variables that gpupod may set, as a list */
	struct gp_vars job_values;   /* those of them that the job came with */
	struct gp_vars image_values; /* those that an image had set before gpupod's turn */
	struct stat host_root;
};

/* Call it in init_post_opt, since that is where pyxis reads its variables. */
void gp_pyxis_prepare(struct gp_pyxis *pyxis, spank_t spank, const struct gpupod_node *node);

/* Call this in a task that is left alone after all. */
void gp_pyxis_cancel(const struct gp_pyxis *pyxis, spank_t spank);

/* Call these in each task, around the setting of gpupod's variables. */
void gp_pyxis_before_export(struct gp_pyxis *pyxis, spank_t spank);
void gp_pyxis_after_export(const struct gp_pyxis *pyxis, spank_t spank);

#endif
