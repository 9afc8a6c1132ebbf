/* Runs gpupod-monitor from slurmstepd. Nothing of the job's reaches it. */
#ifndef GPUPOD_SPANK_MONITOR_H
#define GPUPOD_SPANK_MONITOR_H

#include <gpupod.h>

/* Call it before slurmstepd has entered the job's folder, or run another hook for it. */
void gp_monitor_prepare(const struct gpupod_config *config);

/*
 * If the site has set `drain`, waits up to 30 s for the monitor, whose lines go to slurmd's log.
 * Slurm gives the node no other job in place of this one until slurmstepd has ended.
 */
void gp_monitor_run(void);

#endif
