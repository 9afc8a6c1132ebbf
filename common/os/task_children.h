/*
 * The time-limited children of a step's tasks. A task runs as the user, so it can neither take a
 * stuck child out of the step's cgroup nor remember a stall. It notes both here, in memory that it
 * shares with its launcher, who does so once the tasks have ended.
 */
#ifndef GPUPOD_TASK_CHILDREN_H
#define GPUPOD_TASK_CHILDREN_H

#include "common/os/stalls.h"

struct gp_task_children;

/* Call it before the tasks fork. Returns NULL if memory is short; all the others accept that. */
struct gp_task_children *gp_task_children_new(void);

/* For the tasks and their children. */
void gp_task_children_add(struct gp_task_children *children, pid_t child);
void gp_task_children_remove(struct gp_task_children *children, pid_t child);
void gp_task_children_note_stall(struct gp_task_children *children, struct gp_stall stall);

/* For the launcher. It trusts nothing that the tasks of `user` wrote. */
void gp_task_children_release(const struct gp_task_children *children, const struct gp_root *root,
			      uid_t user);

void gp_task_children_free(struct gp_task_children *children);

#endif
