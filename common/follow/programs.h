/* What the follower makes of a process's command line. */
#ifndef GPUPOD_FOLLOW_PROGRAMS_H
#define GPUPOD_FOLLOW_PROGRAMS_H

#include "common/os/process.h"

/*
 * Whether its job is to start other programs, or that cannot be told. It must keep its mask, since
 * numactl exits if it is asked for a CPU outside the mask that it inherits.
 */
bool gp_is_wrapper(const struct gp_process *process);

/* Whether both are interpreters with the same script. */
bool gp_run_same_script(const struct gp_process *a, const struct gp_process *b);

#endif
