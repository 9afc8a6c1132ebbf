#include "common/os/once.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

struct shared {
	pthread_mutex_t lock;
	uint64_t key;
	size_t length; /* 0 until there is a result */
	char bytes[];
};

/* The size is kept apart, so that the launcher takes nothing from memory that tasks can write. */
struct gp_once {
	struct shared *shared;
	size_t most_bytes;
};

struct gp_once *gp_once_new(size_t most_bytes)
{
	struct gp_once *const once = malloc(sizeof(*once));
	void *const shared =
		once ? mmap(NULL, sizeof(struct shared) + most_bytes, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
		     : MAP_FAILED;
	pthread_mutexattr_t attributes;

	if (shared == MAP_FAILED) {
		free(once);
		return NULL;
	}
	*once = (struct gp_once){shared, most_bytes};
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&once->shared->lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
	return once;
}

static bool lock(struct shared *shared)
{
	const int result = pthread_mutex_lock(&shared->lock);

	if (result != EOWNERDEAD)
		return result == 0;
	shared->length = 0;
	return pthread_mutex_consistent(&shared->lock) == 0;
}

void gp_once_get(struct gp_once *once, uint64_t key, gp_once_work *work, const void *input,
		 struct gp_text *result)
{
	if (!once || !lock(once->shared)) {
		work(input, result);
		return;
	}

	struct shared *const shared = once->shared;
	if (shared->length > 0 && shared->key == key) {
		gp_text_append(result, shared->bytes, shared->length);
	} else {
		work(input, result);
		shared->key = key;
		shared->length =
			result->failed || result->length > once->most_bytes ? 0 : result->length;
		memcpy(shared->bytes, gp_text_string(result), shared->length);
	}
	pthread_mutex_unlock(&shared->lock);
}

void gp_once_free(struct gp_once *once)
{
	if (once)
		munmap(once->shared, sizeof(struct shared) + once->most_bytes);
	free(once);
}
