/* Time for deadlines, which no setting of the date can move. */
#ifndef GPUPOD_CLOCK_H
#define GPUPOD_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t gp_now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static inline uint64_t gp_now_ms(void)
{
	return gp_now_us() / 1000;
}

static inline uint64_t gp_uptime_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return (uint64_t)now.tv_sec;
}

#endif
