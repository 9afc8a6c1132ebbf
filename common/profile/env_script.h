/*
 * Reads the variables out of a vendor's shell script without running it. The plugins start no
 * shell, and so a script can do nothing to a node, as root or as anyone else.
 */
#ifndef GPUPOD_PROFILE_ENV_SCRIPT_H
#define GPUPOD_PROFILE_ENV_SCRIPT_H

#include "common/base/vars.h"

#define GP_SCRIPT_MAX_BYTES (256 << 10)
#define GP_SCRIPT_MAX_VALUE 4096

/* Starts as {0}, with any variables that the script expects already in `values`. */
struct gp_env_script {
	struct gp_vars values; /* those that the text alone settles */
	struct gp_vars
		exported;     /* names only; one that is not in `values` only a shell could find */
	struct gp_vars unset; /* names only */
};

/*
 * `text` has a terminator after its `length` bytes. Fails on a NUL byte, an open quote or too many
 * variables, naming `name` and the line.
 */
bool gp_env_script_read(struct gp_env_script *script, const char *name, const char *text,
			size_t length, struct gpupod_error *error);

void gp_env_script_free(struct gp_env_script *script);

#endif
