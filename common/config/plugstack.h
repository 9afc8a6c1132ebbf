/* A node's configuration: gpupod.conf, under the arguments in plugstack.conf. */
#ifndef GPUPOD_PLUGSTACK_H
#define GPUPOD_PLUGSTACK_H

#include "common/config/config.h"
#include "common/os/child.h"

/* Adds the path that conf= names, and returns true; or else that of the file beside slurm.conf. */
bool gp_config_choose_file(const char *arguments, struct gp_text *path);

/*
 * Loads `path`; or else the file that conf= names; or else the one beside slurm.conf, if there is
 * one. Then it sets each key=value of the blank-separated `arguments`. Both may be NULL. The file
 * is read under a time limit.
 */
bool gp_config_load_for_node(const struct gp_host *host, const char *path, const char *arguments,
			     struct gp_config *config, struct gpupod_error *error);

#endif
