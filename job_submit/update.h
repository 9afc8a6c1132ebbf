/* An update, judged by what it would make of its job. */
#ifndef GPUPOD_UPDATE_H
#define GPUPOD_UPDATE_H

#include "job_submit/verdict.h"

struct gp_update_verdict {
	enum gp_refusal refusal;
	bool names_unknown_partition; /* the refusal rests on that */
	bool out_of_memory;
};

/*
 * Refuses the change if the job could split a node of `pods` after it, or after any part of it
 * that Slurm might apply before failing. Appends the words of a refusal to `text`.
 */
struct gp_update_verdict gp_judge_update(const job_desc_msg_t *job, const job_desc_msg_t *change,
					 const struct gp_site *site, gp_mask pods,
					 struct gp_text *text);

/*
 * Slurm keeps a job's GPUs through some updates that leave them out, but no longer shows them. This
 * makes the update say what it does, so that the next one can be judged. Returns false if memory
 * ran out.
 */
bool gp_restate_kept_gpus(const job_desc_msg_t *job, job_desc_msg_t *change);

#endif
