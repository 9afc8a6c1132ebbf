/* Telling a step's user, and the history, what happened while it ran. All of it runs as root. */
#ifndef GPUPOD_SPANK_ENDING_H
#define GPUPOD_SPANK_ENDING_H

#include "spank/task.h"

/* Call it before the tasks fork. */
void gp_ending_prepare(const struct gp_prepared_step *prepared);

/* Call it as each task ends. */
void gp_ending_note_task(spank_t spank);

/* Call it once, when all have ended or none could start. Only the former has an output to tell. */
void gp_ending_review(spank_t spank, const struct gp_prepared_step *prepared);

#endif
