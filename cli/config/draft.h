/* Writes a gpupod.conf of a site's first choices. Slurm tells the plugin the rest. */
#ifndef GPUPOD_CONFIG_DRAFT_H
#define GPUPOD_CONFIG_DRAFT_H

#include "cluster/site.h"

/* Names a pod for each feature in the list, and describes each in `pods`. It must have GPUs. */
bool gp_draft_config(const struct gp_snapshot *snapshot, const char *features,
		     enum gp_submit_mode mode, struct gp_text *text, struct gp_text *pods,
		     struct gpupod_error *error);

/* Creates the file in one step, so slurmctld never reads half of it. */
bool gp_draft_save(const char *path, const struct gp_text *text, bool replace,
		   struct gpupod_error *error);

#endif
