/* What the user has set, in the environment or an nccl.conf. */
#ifndef GPUPOD_USER_H
#define GPUPOD_USER_H

#include "common/node/node.h"
#include "common/node/pairing.h"
#include "common/os/once.h"

/* The most that the user's files can hold, for gp_once_new(). */
#define GP_USER_FILES_MAX_BYTES (4 << 20)

/* {0} is a user who has set nothing. */
struct gp_user {
	char **environment; /* NAME=value strings, ending with NULL */
	struct gp_vars nccl_conf;
	struct gp_text files;            /* as they were read */
	struct gp_pairing_file topology; /* among them, if it is to replace the node's */
	struct gpupod_error unread;      /* why the user's files are not known; else empty */
};

/*
 * Copies `environment`, and reads the files that NCCL will read: $NCCL_CONF_FILE or else
 * ~/.nccl.conf, then the node's nccl.conf, and $NCCL_TOPO_FILE. The user chooses those paths, so
 * call it only with the user's privileges; or with no `environment`, for the node's file alone.
 * Tasks that share `once`, which may be NULL, read them once. It fails only for want of memory.
 */
bool gp_user_read(struct gp_user *user, char *const environment[], const struct gp_node *node,
		  const struct gp_host *host, struct gp_once *once, struct gpupod_error *error);

/* The user's own value, or NULL. What gpupod exported in an outer step does not count. */
const char *gp_user_setting(const struct gp_user *user, const char *name);

void gp_user_free(struct gp_user *user);

#endif
