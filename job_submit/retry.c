#include "job_submit/retry.h"

#include <sys/param.h>

#include "common/base/array.h"

#define LONGEST_WAIT_MS 20000
#define MEMORY_MS 60000
/* Slurm's clients sleep for at least a second before they try again. */
#define SAME_TRY_MS 900
#define SAME_REQUEST_MS 100

/* FNV-1a */
static uint64_t mix(uint64_t hash, const char *text)
{
	for (; text && *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	return hash * 0x100000001b3;
}

uint64_t gp_retry_key(uint32_t uid, const char *partitions, const char *reservations,
		      const char *command)
{
	return mix(mix(mix(0xcbf29ce484222325 ^ uid, partitions), reservations), command);
}

static struct gp_wait *find(struct gp_retries *retries, uint64_t key)
{
	for (size_t i = 0; i < GP_LENGTH(retries->waits); i++) {
		if (retries->waits[i].key == key)
			return &retries->waits[i];
	}

	struct gp_wait *const wait = &retries->waits[retries->next++ % GP_LENGTH(retries->waits)];
	*wait = (struct gp_wait){.key = key};
	return wait;
}

bool gp_must_retry(struct gp_retries *retries, uint64_t key, struct gp_refreshes refreshes,
		   uint64_t now_ms, bool heterogeneous)
{
	struct gp_wait *const wait = find(retries, key);
	const uint64_t waited = now_ms - wait->since_ms;

	if (wait->jobs == 0 || now_ms >= wait->forgotten_ms) {
		*wait = (struct gp_wait){key, refreshes.begun + 1, now_ms, now_ms + MEMORY_MS, 1};
		return true;
	}
	if (refreshes.ended < wait->refresh && waited < LONGEST_WAIT_MS) {
		/* A job counted twice would let a later one pass with no refresh of its own. */
		wait->jobs += waited < SAME_TRY_MS;
		return true;
	}
	if (heterogeneous) /* its other components follow at once */
		wait->forgotten_ms = MIN(wait->forgotten_ms, now_ms + SAME_REQUEST_MS);
	else
		wait->jobs--;
	return false;
}
