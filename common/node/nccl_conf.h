/* NCCL's files of settings. */
#ifndef GPUPOD_NCCL_CONF_H
#define GPUPOD_NCCL_CONF_H

#include "common/base/vars.h"

#define GP_NCCL_CONF_MAX_BYTES (1 << 20)

/* Adds a file's lines to `text`. One that cannot be read is passed over, as NCCL does. */
void gp_nccl_conf_read(int directory, const char *path, struct gp_text *text);

/* Adds the settings that `settings` lacks. `text` may be NULL. */
void gp_nccl_conf_parse(const char *text, enum gp_origin origin, struct gp_vars *settings);

#endif
