/* The rules that judge a job on one pod: verdict->pod, with verdict->fit. verdict.c chooses it. */
#ifndef GPUPOD_POD_RULES_H
#define GPUPOD_POD_RULES_H

#include "job_submit/verdict.h"

void gp_refuse(struct gp_verdict *verdict, unsigned rule, enum gp_refusal refusal);

/* All rules for a job that is bound, by feature or else by a dedicated partition. */
void gp_judge_bound(const struct gp_request *request, struct gp_verdict *verdict, bool by_feature);

/*
 * R4. A count per node is the one kind that Slurm never spreads, and that no later update of tasks
 * or nodes can thin out. So it is added even where fixing the node count would do.
 */
void gp_keep_whole(const struct gp_request *request, struct gp_verdict *verdict);

/*
 * R2 and R6.
 * Where holding the job may make Slurm refuse it, which explains nothing, a note does.
 */
void gp_keep_to_one_node(const struct gp_request *request, struct gp_verdict *verdict, bool bound);

void gp_drop_preference(struct gp_verdict *verdict);

/* For a job that may not spread: see GP_SLURM_LOSES_ODD_TASKS. Call it after the other rules. */
void gp_keep_odd_tasks(const struct gp_request *request, struct gp_verdict *verdict);

/* R11 */
void gp_check_task_layout(const struct gp_request *request, struct gp_verdict *verdict);

/* Whether the job has more tasks or GPUs than its least number of nodes, for Slurm to spread. */
bool gp_may_spill(const struct gp_request *request);

#endif
