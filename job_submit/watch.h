/* Follows gpupod.conf through edits, keeping the last good version. */
#ifndef GPUPOD_WATCH_H
#define GPUPOD_WATCH_H

#include <sys/stat.h>

#include "job_submit/policy.h"

/* Starts as {0}. It has no lock of its own. */
struct gp_watch {
	struct gp_text path;
	struct gp_policy *policy; /* NULL until a good file has been read */
	struct gp_error error;    /* what is wrong with the present file, if anything */
	struct stat seen;         /* the file when it was last read; {0} if there was none */
	bool settled;             /* there is no need to read it while it matches `seen` */
};

/* Reads the gpupod.conf beside slurm.conf if it is new or has changed, and logs the outcome. */
void gp_watch_refresh(struct gp_watch *watch);

void gp_watch_stop(struct gp_watch *watch);

#endif
