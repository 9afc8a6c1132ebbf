#include "job_submit/retry.h"

#include "common/array.h"

#define LONGEST_WAIT_SECONDS 20
#define MEMORY_SECONDS 300

/* FNV-1a */
static uint64_t mix(uint64_t hash, const char *text)
{
	for (; text && *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	return hash * 0x100000001b3;
}

uint64_t gp_retry_key(uint32_t uid, const char *partitions, const char *reservations)
{
	return mix(mix(0xcbf29ce484222325 ^ uid, partitions), reservations);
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
		   time_t now, bool heterogeneous)
{
	struct gp_wait *const wait = find(retries, key);

	if (wait->jobs == 0 || now - wait->since > MEMORY_SECONDS) {
		*wait = (struct gp_wait){key, refreshes.begun + 1, now, 1};
		return true;
	}
	if (refreshes.ended < wait->refresh && now - wait->since < LONGEST_WAIT_SECONDS) {
		wait->jobs++;
		return true;
	}
	/* Each component of one job passes here. */
	wait->jobs -= !heterogeneous;
	return false;
}
