/* What this node's slurmd takes from slurm.conf and plugstack.conf. */
#ifndef GPUPOD_MONITOR_SLURMD_H
#define GPUPOD_MONITOR_SLURMD_H

#include <limits.h>
#include <sys/types.h>

#include "common/base/error.h"

struct gp_slurmd {
	char node[256];
	char arguments[PATH_MAX]; /* the SPANK plugin's */
	char conf[PATH_MAX];      /* empty if Slurm's commands fetch it from the controller */

	/* The rest is known only if this is empty. */
	struct gpupod_error unread;
	char spool[PATH_MAX];
	char log[PATH_MAX]; /* empty for syslog */
	uid_t user;
};

/* Takes at most 6 s. It fails only if it cannot read plugstack.conf. Forks. */
bool gp_slurmd_read(struct gp_slurmd *slurmd, struct gpupod_error *error);

#endif
