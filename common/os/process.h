/* Another process, as /proc shows it. It may end, or start another program, at any moment. */
#ifndef GPUPOD_PROCESS_H
#define GPUPOD_PROCESS_H

#include <sched.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/os/sysroot.h"

/* A number alone can come to mean another process. */
struct gp_process_id {
	pid_t pid;
	uint64_t start; /* in ticks since the boot */
};

struct gp_process {
	struct gp_process_id id;
	pid_t parent;
	struct gp_root folder; /* its own in /proc. Once it has ended, nothing there can be read */
};

static inline bool gp_same_process(struct gp_process_id a, struct gp_process_id b)
{
	return a.pid == b.pid && a.start == b.start;
}

/* On failure these leave nothing to close. */
bool gp_process_open(const struct gp_root *root, pid_t pid, struct gp_process *process);
bool gp_process_open_parent(const struct gp_root *root, const struct gp_process *child,
			    struct gp_process *parent);

void gp_process_close(struct gp_process *process);

/* Adds the ids of its children, as a list. */
void gp_process_list_children(const struct gp_process *process, struct gp_text *pids);

/* The mask of its first thread. */
bool gp_process_mask(const struct gp_process *process, cpu_set_t *mask);
bool gp_process_has_mask(const struct gp_process *process, const cpu_set_t *wanted);

/* Moves each thread that has the mask `from`, new ones too. False if it moved none. */
bool gp_process_move(const struct gp_process *process, const cpu_set_t *from, const cpu_set_t *to);

#endif
