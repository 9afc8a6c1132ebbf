/* Whether Slurm would run a job. */
#ifndef GPUPOD_OUTLOOK_H
#define GPUPOD_OUTLOOK_H

#include "job_submit/request.h"

/* From worst to best. Other jobs are not counted: they end. */
enum gp_outlook {
	GP_RUNS_NEVER,
	GP_RUNS_PERHAPS, /* it depends on what the snapshot lacks, such as the job's account */
	GP_RUNS_LATER,   /* once nodes or a partition are back, or a reservation is over */
	GP_RUNS_NOW,
};

/* In the best of its partitions, under its constraint or its preference. */
enum gp_outlook gp_outlook(const struct gp_request *request);

/* Under its preference alone. Slurm refuses a job whose preference can never be met. */
enum gp_outlook gp_outlook_of_preference(const struct gp_request *request);

/* Whether the partition takes the job on `nodes` nodes, whatever those are. */
enum gp_outlook gp_partition_outlook(const struct gp_request *request,
				     const struct gp_partition *partition, uint64_t nodes);

/* The most nodes that suit the job in any one of its partitions. */
uint64_t gp_nodes_for(const struct gp_request *request);

/* The same, without those that are drained, down or reserved. */
uint64_t gp_available_nodes_for(const struct gp_request *request);

/* Whether the kind is one that gpupod's own constraint or exclusion takes from the job. */
bool gp_is_barred(const struct gp_request *request, const struct gp_kind *kind);

#endif
