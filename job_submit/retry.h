/* Jobs that wait for a new snapshot, as they name a partition or reservation that this one lacks.
 */
#ifndef GPUPOD_RETRY_H
#define GPUPOD_RETRY_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* How often Slurm has been asked for a snapshot, with success or not. */
struct gp_refreshes {
	uint64_t begun;
	uint64_t ended;
};

/* Starts as {0}. It has no lock of its own. When it is full, the oldest wait is forgotten. */
struct gp_retries {
	struct gp_wait {
		uint64_t key;
		uint64_t refresh; /* the one that it waits for */
		time_t since;
		uint32_t jobs; /* told to retry, and not back yet */
	} waits[256];
	unsigned next;
};

/* Tells one user's wait for some names from another. The names may be NULL. */
uint64_t gp_retry_key(uint32_t uid, const char *partitions, const char *reservations);

/*
 * Whether the job must come again. It need not, once a refresh that began after its first try has
 * ended, or has taken too long. The caller asks for that refresh.
 */
bool gp_must_retry(struct gp_retries *retries, uint64_t key, struct gp_refreshes refreshes,
		   time_t now, bool heterogeneous);

#endif
