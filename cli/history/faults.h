/* The findings that a job's steps recorded. */
#ifndef GPUPOD_HISTORY_FAULTS_H
#define GPUPOD_HISTORY_FAULTS_H

#include "cli/history/remarks.h"

/* They are sorted, and without those that a shell repeats from its steps. */
struct gp_remarks gp_find_faults(const struct gp_job *job);

#endif
