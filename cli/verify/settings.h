/* The options of `gpupod verify`. */
#ifndef GPUPOD_VERIFY_SETTINGS_H
#define GPUPOD_VERIFY_SETTINGS_H

#include <stdbool.h>

struct gp_verify_settings {
	const char *config;
	const char *rails;
	const char *nccl; /* the all-reduce program, or NULL for none */
	unsigned nccl_mib;
	unsigned port; /* 0: one that follows from the job and step */
	unsigned timeout_s;
	unsigned measure_ms;
	unsigned slow_percent;
	unsigned min_gbps;
	bool json;
	bool quiet;
};

#endif
