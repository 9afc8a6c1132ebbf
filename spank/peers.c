#include "spank/peers.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Slurm releases all the tasks at once, so this is reached only if one of them has died. */
#define TIME_LIMIT_S 5

struct gp_peers {
	unsigned count;
	atomic_uint published;
	atomic_bool failed;
	sem_t complete;
	gp_mask gpus[];
};

struct gp_peers *gp_peers_create(unsigned task_count)
{
	struct gp_peers *const peers =
		mmap(NULL, sizeof(*peers) + task_count * sizeof(gp_mask), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (peers == MAP_FAILED)
		return NULL;
	peers->count = task_count;
	sem_init(&peers->complete, true, 0);
	return peers;
}

void gp_peers_publish(struct gp_peers *peers, unsigned rank, gp_mask gpus)
{
	if (rank >= peers->count)
		return;
	peers->gpus[rank] = gpus;
	if (atomic_fetch_add(&peers->published, 1) + 1 < peers->count)
		return;
	for (unsigned i = 0; i < peers->count; i++)
		sem_post(&peers->complete);
}

const gp_mask *gp_peers_collect(struct gp_peers *peers)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += TIME_LIMIT_S;
	TEMP_FAILURE_RETRY(sem_clockwait(&peers->complete, CLOCK_MONOTONIC, &deadline));
	return peers->gpus;
}

bool gp_peers_first_to_fail(struct gp_peers *peers)
{
	return !atomic_exchange(&peers->failed, true);
}
