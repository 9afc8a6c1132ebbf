#include "common/os/task_stalls.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "common/base/clock.h"

#define MOST_STALLS 8

struct gp_task_stalls {
	atomic_uint count;
	struct gp_stall items[MOST_STALLS];
};

struct gp_task_stalls *gp_task_stalls_new(void)
{
	void *const shared = mmap(NULL, sizeof(struct gp_task_stalls), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return shared == MAP_FAILED ? NULL : shared;
}

void gp_task_stalls_note(struct gp_task_stalls *stalls, struct gp_stall stall)
{
	stalls->items[stalls->count++ % MOST_STALLS] = stall;
}

void gp_task_stalls_remember(const struct gp_task_stalls *stalls, const struct gp_root *root,
			     uid_t user)
{
	for (unsigned i = 0; stalls && i < MOST_STALLS; i++) {
		struct gp_stall stall = stalls->items[i];

		stall.user = user;
		if (stall.id && stall.uptime_s <= gp_uptime_s())
			gp_stalls_remember(root, stall);
	}
}

void gp_task_stalls_free(struct gp_task_stalls *stalls)
{
	if (stalls)
		munmap(stalls, sizeof(*stalls));
}
