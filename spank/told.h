/* What a job's shell has told the user on this node, so that its steps need not repeat it. */
#ifndef GPUPOD_SPANK_TOLD_H
#define GPUPOD_SPANK_TOLD_H

#include "spank/job.h"

/* Two strings name the matter, such as a cause and a device. */
bool gp_was_told(spank_t spank, const char *what, const char *subject);

/* Notes it in the task's environment, which the steps that it starts inherit. */
void gp_note_as_told(spank_t spank, const char *what, const char *subject);

#endif
