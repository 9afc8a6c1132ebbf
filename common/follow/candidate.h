/* A process that says that it is a launcher's worker, and what else it says. */
#ifndef GPUPOD_FOLLOW_CANDIDATE_H
#define GPUPOD_FOLLOW_CANDIDATE_H

#include "common/base/strings.h"
#include "common/follow/tasks.h"
#include "common/node/visible.h"
#include "common/plan/workers.h"

struct gp_candidate {
	struct gp_lineage lineage;
	struct gp_strings environment;
	struct gp_rank rank;
	unsigned launcher; /* its place in the lineage, or past the end */
	bool shares_list;  /* of devices, with its launcher */
	bool has_map;
	struct gp_step step; /* with the options that it has now */
	struct gp_visible_gpus visible;
};

/*
 * Succeeds for a process of the step that has a launcher's rank and GPUs, is no wrapper, and has
 * not turned placement off. On failure it leaves nothing to close.
 */
bool gp_candidate_open(const struct gp_node *node, struct gp_followed_tasks *tasks, pid_t pid,
		       struct gp_candidate *candidate);

void gp_candidate_close(struct gp_candidate *candidate);

/* Its nearest ancestor without its rank; or NULL. */
const struct gp_process *gp_candidate_launcher(const struct gp_candidate *candidate);

/* The result borrows from the candidate. */
struct gp_worker gp_candidate_as_worker(const struct gp_candidate *candidate);

/* Whether the rank could be a copy of SLURM_LOCALID, as pyxis and many scripts make. */
bool gp_rank_copies_local_id(const struct gp_task_report *task, struct gp_rank rank);

/* Whether it is likely such a copy, or came with the job from where that was submitted. */
bool gp_rank_may_be_the_tasks(const struct gp_task_report *task, struct gp_rank rank);

#endif
