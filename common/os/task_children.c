#include "common/os/task_children.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "common/base/clock.h"
#include "common/base/words.h"
#include "common/os/cgroup.h"

#define MOST_CHILDREN 512
#define MOST_STALLS 8

struct gp_task_children {
	_Atomic pid_t pids[MOST_CHILDREN]; /* 0 in a free place */
	atomic_uint stall_count;
	struct gp_stall stalls[MOST_STALLS];
};

struct gp_task_children *gp_task_children_new(void)
{
	void *const shared = mmap(NULL, sizeof(struct gp_task_children), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return shared == MAP_FAILED ? NULL : shared;
}

static void replace(struct gp_task_children *children, pid_t old, pid_t new)
{
	for (unsigned i = 0; children && i < MOST_CHILDREN; i++) {
		if (atomic_compare_exchange_strong(&children->pids[i], &(pid_t){old}, new))
			return;
	}
}

void gp_task_children_add(struct gp_task_children *children, pid_t child)
{
	replace(children, 0, child);
}

void gp_task_children_remove(struct gp_task_children *children, pid_t child)
{
	replace(children, child, 0);
}

void gp_task_children_note_stall(struct gp_task_children *children, struct gp_stall stall)
{
	if (children)
		children->stalls[children->stall_count++ % MOST_STALLS] = stall;
}

/* Such a process never runs again, so moving it frees nothing, whoever named it. */
static bool is_killed(const struct gp_root *root, pid_t pid)
{
	char status[16384];
	struct gp_span pending;

	return gp_root_read(root, status, sizeof(status), "proc/%d/status", pid) &&
	       gp_find_field(status, "ShdPnd:", &pending) &&
	       strtoull(pending.start, NULL, 16) >> (SIGKILL - 1) & 1;
}

void gp_task_children_release(const struct gp_task_children *children, const struct gp_root *root,
			      uid_t user)
{
	for (unsigned i = 0; children && i < MOST_CHILDREN; i++) {
		const pid_t pid = children->pids[i];

		if (pid > 0 && is_killed(root, pid))
			gp_cgroup_leave_job(root, pid);
	}
	for (unsigned i = 0; children && i < MOST_STALLS; i++) {
		struct gp_stall stall = children->stalls[i];

		stall.user = user;
		if (stall.id && stall.uptime_s <= gp_uptime_s())
			gp_stalls_remember(root, stall);
	}
}

void gp_task_children_free(struct gp_task_children *children)
{
	if (children)
		munmap(children, sizeof(*children));
}
