/* Copies what bears on a job's scheduling into a snapshot. A failure shows in its pool. */
#ifndef GPUPOD_SCHEDULING_H
#define GPUPOD_SCHEDULING_H

#include "cluster/slurm_abi.h"
#include "cluster/snapshot.h"

void gp_copy_settings(struct gp_snapshot *snapshot, const slurm_conf_t *settings);

void gp_copy_partitions(struct gp_snapshot *snapshot, const partition_info_msg_t *reply,
			const slurm_conf_t *settings);

void gp_copy_reservations(struct gp_snapshot *snapshot, const reserve_info_msg_t *reply);

#endif
