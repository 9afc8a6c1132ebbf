/* The words for a finding's status, as JSON has them. */
#ifndef GPUPOD_STATUS_H
#define GPUPOD_STATUS_H

#include <gpupod.h>

static inline const char *gp_status_name(enum gpupod_status status)
{
	static const char *const names[] = {
		[GPUPOD_OK] = "ok",           [GPUPOD_WARN] = "warn",       [GPUPOD_FAIL] = "fail",
		[GPUPOD_UNKNOWN] = "unknown", [GPUPOD_SKIPPED] = "skipped",
	};

	return names[status];
}

#endif
