/* Writes a gpupod.conf that describes the live cluster. */
#ifndef GPUPOD_CONFIG_DRAFT_H
#define GPUPOD_CONFIG_DRAFT_H

#include "cli/config/cluster.h"
#include "common/config.h"

/* Makes a pod of the nodes of each feature in the list. They must be alike, and have GPUs. */
bool gp_draft_config(const struct gp_cluster *cluster, const char *features,
		     enum gp_submit_mode mode, struct gp_text *text, struct gp_error *error);

/* Creates the file in one step, so slurmctld never reads half of it. */
bool gp_draft_save(const char *path, const struct gp_text *text, bool replace,
		   struct gp_error *error);

#endif
