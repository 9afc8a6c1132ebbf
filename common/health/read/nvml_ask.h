/* Asking the running node's NVML, in a child process with a time limit. */
#ifndef GPUPOD_HEALTH_NVML_ASK_H
#define GPUPOD_HEALTH_NVML_ASK_H

#include "common/health/read/nvml_gpu.h"
#include "common/health/read/nvswitch.h"

/* For each GPU's answers. It is also how long a launch goes on asking. */
#define GP_NVML_LIMIT_MS 5000

/* How long a command goes on. Without persistence mode, NVML must first start every GPU. */
#define GP_NVML_PATIENCE_MS 24000

enum gp_nvml_state {
	GP_NVML_USUAL,   /* also if it is absent, or refuses this process */
	GP_NVML_SLOW,    /* it answers, but too slowly to be asked every minute */
	GP_NVML_LATE,    /* a launch did not wait to learn whether it is slow or hung */
	GP_NVML_RESTING, /* a launch did not ask, as it has been slow or late */
	GP_NVML_HUNG,
	GP_NVML_MISMATCHED, /* the library's version is not the driver's */
	GP_NVML_BROKEN,     /* it does not start, though the process may open the devices */
};

struct gp_nvml_facts {
	enum gp_nvml_state state;
	bool waited;       /* for these answers, which are not from the cache or a capture */
	char problem[160]; /* why answers are missing; else empty */
	uint64_t asked_ms; /* by gp_now_ms(); this and the next are 0 for a capture */
	uint64_t spent_ms;
	gp_mask unreached; /* the GPUs for which the time ran out */
	struct gp_nvml_gpu gpus[GP_MAX_GPUS];
	/* Looked for only if all GPUs wait for it, on a board with no PCI NVSwitch. */
	enum gp_fabric_manager manager;
};

/* Whether some GPU says that persistence mode is on (GP_YES), or off (GP_NO). */
bool gp_nvml_has_persistence(const struct gp_nvml_facts *facts, enum gp_answer mode);

/* Returns false if the answers depend on which devices this process may open. */
bool gp_nvml_ask(const struct gp_scope *scope, struct gp_nvml_facts *facts);

#endif
