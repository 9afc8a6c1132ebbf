#include "common/watch/baseline.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/os/detach.h"

#define PAUSE_MS 2

enum progress {
	READING,
	TAKEN,
	FAILED,
};

struct shared {
	_Atomic enum progress progress;
	struct gp_sample_of_links sample;
};

struct gp_baseline {
	pid_t pid;
	struct shared *shared;
};

static _Noreturn void be_sampler(const struct gp_scope *scope, struct shared *shared)
{
	gp_detach(NULL, GP_CHILD_NAME);
	gp_drop_streams(-1);
	shared->progress = gp_sample_take(scope, &shared->sample) ? TAKEN : FAILED;
	_exit(0);
}

struct gp_baseline *gp_baseline_start(const struct gp_scope *scope)
{
	struct gp_baseline *const baseline = malloc(sizeof(*baseline));

	if (!baseline)
		return NULL;
	baseline->shared = mmap(NULL, sizeof(*baseline->shared), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (baseline->shared == MAP_FAILED) {
		free(baseline);
		return NULL;
	}
	baseline->pid = fork();
	if (baseline->pid == 0)
		be_sampler(scope, baseline->shared);
	if (baseline->pid < 0)
		baseline->shared->progress = FAILED;
	/* The tasks, which run as the user, must not be able to change it. */
	madvise(baseline->shared, sizeof(*baseline->shared), MADV_DONTFORK);
	return baseline;
}

const struct gp_sample_of_links *gp_baseline_await(const struct gp_baseline *baseline,
						   unsigned limit_ms)
{
	if (!baseline)
		return NULL;
	for (unsigned ms = 0; baseline->shared->progress == READING && ms < limit_ms;
	     ms += PAUSE_MS)
		usleep(PAUSE_MS * 1000);
	return baseline->shared->progress == TAKEN ? &baseline->shared->sample : NULL;
}

void gp_baseline_free(struct gp_baseline *baseline)
{
	if (!baseline)
		return;
	/* A launcher that waits for any child, as slurmstepd does, has reaped it already. */
	if (baseline->pid > 0)
		waitpid(baseline->pid, NULL, WNOHANG);
	munmap(baseline->shared, sizeof(*baseline->shared));
	free(baseline);
}
