/* The entry points that slurmctld looks up. Its own headers for them are private. */
#ifndef GPUPOD_JOB_SUBMIT_PLUGIN_H
#define GPUPOD_JOB_SUBMIT_PLUGIN_H

#include "cluster/slurm_abi.h"

int init(void);
int fini(void);

/* Both may be called from several threads at once. `record`, the job itself, is opaque. */
int job_submit(job_desc_msg_t *job, uint32_t uid, char **message);
#if GP_SLURM_SINCE(23, 2)
int job_modify(job_desc_msg_t *change, void *record, uint32_t uid, char **message);
#else
int job_modify(job_desc_msg_t *change, void *record, uint32_t uid);
#endif

#endif
