/* Slurm's host lists, such as "pod[01-18],login". */
#ifndef GPUPOD_HOSTLIST_H
#define GPUPOD_HOSTLIST_H

#include "cluster/slurm_abi.h"
#include "common/base/text.h"

/* The most names that a list from a user or a file is expanded to. */
#define GP_MAX_HOSTS 100000

/* For slurm_hostlist_destroy(). NULL if `list` is malformed, empty or past the limit. */
gp_hostlist gp_hostlist_read(const char *list);

/* Appends a host list in its short form, and destroys it. */
void gp_hostlist_finish(gp_hostlist names, struct gp_text *text);

#endif
