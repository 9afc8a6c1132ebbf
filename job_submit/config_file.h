/* Follows gpupod.conf through edits. */
#ifndef GPUPOD_CONFIG_FILE_H
#define GPUPOD_CONFIG_FILE_H

#include <sys/stat.h>

#include "common/config/config.h"

/* gp_config_file_poll() is meant to be called this often. */
#define GP_CONFIG_POLL_MS 200

/* Starts as {0}. It has no lock of its own. */
struct gp_config_file {
	struct gp_text path;
	struct gpupod_error error; /* what is wrong with the present file, if anything */
	bool absent;               /* there was none when it was last read */
	struct stat seen;          /* at the last poll; {0} if there was none */
	unsigned quiet_polls;      /* since it last changed */
	bool done;                 /* there is no need to read it while it stays as it is */
};

/*
 * Reads the gpupod.conf beside slurm.conf. Returns it for gp_policy_free(), or the defaults if
 * there is none. If it is bad, this logs the cause, unless that is old news, and returns NULL.
 */
struct gp_config *gp_config_file_read(struct gp_config_file *file);

/* Whether it has changed since, and has then stood still for long enough to be whole. */
bool gp_config_file_poll(struct gp_config_file *file);

#endif
