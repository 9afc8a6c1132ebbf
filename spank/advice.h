/* Notes on what the user could change for a better placement. Call them in one task of a node. */
#ifndef GPUPOD_SPANK_ADVICE_H
#define GPUPOD_SPANK_ADVICE_H

#include "spank/job.h"

/* About a planned step. `could_hold_more` says that the job has cores which the step has not. */
void gp_advise_on_cores(spank_t spank, const struct gpupod_step *step, bool could_hold_more);
void gp_advise_on_map(spank_t spank, const struct gpupod_step *step);

/* Once for a job that has a shell, and else once for a step. */
void gp_advise_on_workers(spank_t spank, const struct gpupod_error *why_unfollowed);

#endif
