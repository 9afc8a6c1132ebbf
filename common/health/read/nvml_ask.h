/* Asking the running node's NVML. */
#ifndef GPUPOD_HEALTH_NVML_ASK_H
#define GPUPOD_HEALTH_NVML_ASK_H

#include "common/health/scope.h"

#define GP_NVML_LIMIT_MS 5000

enum gp_fabric_state {
	GP_FABRIC_UNKNOWN,
	GP_FABRIC_NONE, /* before H100, or without NVSwitches */
	GP_FABRIC_NOT_STARTED,
	GP_FABRIC_IN_PROGRESS,
	GP_FABRIC_FAILED,
	GP_FABRIC_READY,
};

struct gp_nvml_gpu {
	bool lost;
	bool mig;
	bool links_known;
	uint8_t links; /* that it has, cabled or not */
	uint8_t links_up;
	enum gp_fabric_state fabric;
};

struct gp_nvml_facts {
	bool hung;
	char problem[160]; /* why there are no answers; else empty */
	struct gp_nvml_gpu gpus[GP_MAX_GPUS];
};

/* At launch, an answer of the last minute will do. */
void gp_nvml_ask(const struct gp_scope *scope, struct gp_nvml_facts *facts);

#endif
