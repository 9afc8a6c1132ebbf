/* How the nodes of a step find each other: each makes one TCP connection to the first. */
#ifndef GPUPOD_VERIFY_RENDEZVOUS_H
#define GPUPOD_VERIFY_RENDEZVOUS_H

#include "cli/verify/settings.h"
#include "cli/verify/step.h"

/*
 * For the first node. Listens on its own address until all have come or the time is up, and sets
 * fds[i] to the connection from node i, or to -1.
 */
bool gp_rendezvous_host(const struct gp_slurm_step *step, const struct gp_verify_settings *settings,
			int fds[], struct gpupod_error *error);

/* For the others. Returns the connection, or -1. */
int gp_rendezvous_join(const struct gp_slurm_step *step, const struct gp_verify_settings *settings,
		       struct gpupod_error *error);

#endif
