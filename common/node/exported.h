/*
 * The record, in GPUPOD_EXPORTED, of the variables that gpupod set and a hash of each value.
 * srun carries a batch step's variables to other nodes, where they would pass for the user's.
 * One that the user has changed since no longer matches its hash, and is the user's.
 */
#ifndef GPUPOD_EXPORTED_H
#define GPUPOD_EXPORTED_H

#include "common/base/vars.h"

/* Whether gpupod gave the variable the value that it has in `environment`. */
bool gp_was_exported(char *const environment[], const char *name);

struct gp_environment_editor {
	gpupod_setenv_fn *set; /* it may move the environment's array */
	void *context;
};

/*
 * Replaces what gpupod set in an outer step with `vars`, leaving those that come from the user.
 * With no `vars`, it leaves no trace of gpupod. One that the editor refuses does not stop the rest.
 */
bool gp_export(char *const environment[], const struct gp_vars *vars,
	       const struct gp_environment_editor *editor, struct gpupod_error *error);

#endif
