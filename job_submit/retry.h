/* Jobs that wait for a new snapshot, as they name a partition or reservation that this one lacks.
 */
#ifndef GPUPOD_RETRY_H
#define GPUPOD_RETRY_H

#include <stdbool.h>
#include <stdint.h>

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
		uint64_t since_ms;
		uint64_t forgotten_ms;
		uint32_t jobs; /* told to retry, and not back yet */
	} waits[256];
	unsigned next;
};

/* Tells one wait from another. The strings may be NULL. */
uint64_t gp_retry_key(uint32_t uid, const char *partitions, const char *reservations,
		      const char *command);

/*
 * Whether the job must come again. It need not, once a refresh that began after its first try has
 * ended, or has taken too long. The caller asks for that refresh.
 */
bool gp_must_retry(struct gp_retries *retries, uint64_t key, struct gp_refreshes refreshes,
		   uint64_t now_ms, bool heterogeneous);

#endif
