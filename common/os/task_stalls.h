/*
 * A task runs as the user, so it cannot remember a stall. It notes it here, in memory that it
 * shares with its launcher, who does so once the tasks have ended.
 */
#ifndef GPUPOD_TASK_STALLS_H
#define GPUPOD_TASK_STALLS_H

#include "common/os/stalls.h"

struct gp_task_stalls;

/* Call it before the tasks fork. Returns NULL if memory is short. */
struct gp_task_stalls *gp_task_stalls_new(void);

void gp_task_stalls_note(struct gp_task_stalls *stalls, struct gp_stall stall);

/* For the launcher. Whatever the tasks wrote counts only for their `user`. Both accept NULL. */
void gp_task_stalls_remember(const struct gp_task_stalls *stalls, const struct gp_root *root,
			     uid_t user);
void gp_task_stalls_free(struct gp_task_stalls *stalls);

#endif
