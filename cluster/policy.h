/* gpupod.conf as admission reads it: with at least one pod, and with its host lists checked. */
#ifndef GPUPOD_POLICY_H
#define GPUPOD_POLICY_H

#include "common/config/config.h"

/*
 * Returns one for gp_policy_free(), or NULL. errno is then ENOENT if there is no such file.
 * With no `path`, it is that of a site without a file.
 */
struct gp_config *gp_policy_load(const char *path, enum gp_config_reader purpose,
				 struct gpupod_error *error);

/* Accepts NULL. */
void gp_policy_free(struct gp_config *policy);

#endif
