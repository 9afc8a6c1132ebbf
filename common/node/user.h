/* What the user has set, in the environment or an nccl.conf. */
#ifndef GPUPOD_USER_H
#define GPUPOD_USER_H

#include "common/base/vars.h"
#include "common/os/sysroot.h"

struct gp_user {
	char *const *environment; /* NAME=value strings, ending with NULL; borrowed */
	struct gp_vars nccl_conf;
};

/*
 * Reads the files that NCCL will read: $NCCL_CONF_FILE or else ~/.nccl.conf, then the root's
 * etc/nccl.conf. One that cannot be read is passed over, as NCCL does. The user chooses those
 * paths, so call it only with the user's privileges; or with no `environment`, for the last alone.
 */
bool gp_user_read(struct gp_user *user, char *const environment[], const struct gp_root *root,
		  struct gpupod_error *error);

/* The user's own value, or NULL. What gpupod exported in an outer step does not count. */
const char *gp_user_setting(const struct gp_user *user, const char *name);

void gp_user_free(struct gp_user *user);

#endif
