/*
 * Runs work that may hang or crash in a child process, with a time limit.
 *
 * The work may be cut into stages. If one hangs or crashes, the work starts again in a new child,
 * which is told to skip that stage, so one fault costs only its own part of the result.
 */
#ifndef GPUPOD_CHILD_H
#define GPUPOD_CHILD_H

#include <stddef.h>
#include <sys/types.h>

#include "common/base/text.h"
#include "common/os/sysroot.h"
#include "common/os/task_stalls.h"

#define GP_READ_LIMIT_MS 3000
#define GP_CHILD_NAME "gpupod-read" /* as ps shows it */

/* The running system, whichever node is being read. */
struct gp_host {
	struct gp_root root;
	bool retries;                   /* it tries again what stalled in the last minute */
	struct gp_task_stalls *in_step; /* set where the caller is a step's task; or NULL */
};

struct gp_stage {
	const char *name;  /* for messages, such as "NVML" */
	uint64_t key;      /* tells it from others of that name */
	unsigned limit_ms; /* 0 for GP_READ_LIMIT_MS */
};

struct gp_child;

struct gp_child_work {
	struct gp_stage first; /* the work fails without this one */
	/* Fills `result`, which starts zeroed. Pointers in it mean nothing to the caller. */
	bool (*run)(struct gp_child *child, const void *input, void *result,
		    struct gpupod_error *error);
	const void *input;
	size_t result_size;
	/* Leaving takes milliseconds. The caller must then run gp_cgroup_release_stuck(). */
	bool stays_in_cgroups;
};

enum gp_child_outcome {
	GP_CHILD_DONE,
	GP_CHILD_FAILED,    /* it reported an error, crashed or could not start */
	GP_CHILD_TIMED_OUT, /* now, or in the last minute */
};

/*
 * When the work is done this fills `result`, and adds the child's text to `text`, which may be
 * NULL. Otherwise `result` is undefined. It returns in time even if the child is stuck in the
 * kernel. Root's child first leaves any job's cgroups. Without a `host` it stays where it is, and
 * no stall is remembered.
 */
enum gp_child_outcome gp_child_run(const struct gp_host *host, const struct gp_child_work *work,
				   void *result, struct gp_text *text, struct gpupod_error *error);

/* Kills a child, and reaps it if `fd`, whose other end only it holds, soon hangs up. */
void gp_child_kill(pid_t pid, int fd);

/* In the child: starts the next stage. If it must be skipped, this returns false and says why. */
bool gp_child_stage(struct gp_child *child, struct gp_stage stage, struct gpupod_error *error);

/* In the child: after progress, gives the stage in hand this long from now. */
void gp_child_renew(struct gp_child *child, unsigned limit_ms);

/* In the child: the part of its answer that has no fixed size. */
struct gp_text *gp_child_text(struct gp_child *child);

#endif
