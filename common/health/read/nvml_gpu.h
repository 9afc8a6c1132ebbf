/* What NVML says of one GPU, and the questions that get it. */
#ifndef GPUPOD_HEALTH_NVML_GPU_H
#define GPUPOD_HEALTH_NVML_GPU_H

#include "common/health/facts.h"
#include "common/health/read/nvml_api.h"

/* Why NVML cannot use a GPU. */
enum gp_gpu_fault {
	GP_GPU_NO_FAULT,
	GP_GPU_LOST,
	GP_GPU_NOT_FOUND,
	GP_GPU_NEEDS_RESET,
	GP_GPU_LACKS_POWER,
	GP_GPU_DRIVER_ERROR,
};

enum gp_fabric_state {
	GP_FABRIC_UNKNOWN,
	GP_FABRIC_NONE, /* before H100, or without NVSwitches */
	GP_FABRIC_NOT_STARTED,
	GP_FABRIC_IN_PROGRESS,
	GP_FABRIC_FAILED,
	GP_FABRIC_READY,
};

/* The cluster is all zero for a GPU that is in none, or has not said. */
struct gp_nvlink_domain {
	uint8_t cluster[16]; /* a UUID */
	uint32_t clique;
};

enum gp_gpu_signal {
	GP_RECOVERY_ACTION,   /* an enum gp_nvml_recovery_action, or a later driver's addition */
	GP_REMAP_FAILED,      /* ever */
	GP_REMAP_PENDING,     /* until the next reset */
	GP_UNCORRECTABLE_ECC, /* errors since the last reset */
	GP_SLOWDOWN,          /* those of enum gp_nvml_clock_reason that hold */
	GP_GPU_SIGNALS,
};

struct gp_gpu_value {
	enum gp_answer supported; /* by this GPU and driver; unknown if the question failed */
	unsigned number;          /* 0 if it is healthy or has not said */
};

enum gp_slowdown_cause {
	GP_SOFTWARE_THERMAL, /* the driver keeps the GPU from getting hotter */
	GP_HARDWARE_THERMAL,
	GP_POWER_BRAKE,
	GP_SLOWDOWN_CAUSES,
};

struct gp_nvml_gpu {
	enum gp_gpu_fault fault;
	enum gp_answer persistent;
	bool mig;
	bool links_known;
	uint8_t links; /* that it has, cabled or not */
	uint8_t links_up;
	enum gp_fabric_state fabric;
	unsigned fabric_mask; /* the fabric's health; each is 0 where the driver does not say */
	unsigned fabric_summary;
	struct gp_nvlink_domain domain;
	struct gp_gpu_value signals[GP_GPU_SIGNALS];
	gp_mask timed_slowdowns; /* the causes for which the driver counts the time */
	uint64_t slowed_ms[GP_SLOWDOWN_CAUSES];
};

/* Whether it is waiting for a Fabric Manager. */
static inline bool gp_gpu_awaits_fabric(const struct gp_nvml_gpu *gpu)
{
	return gpu->fabric == GP_FABRIC_NOT_STARTED || gpu->fabric == GP_FABRIC_IN_PROGRESS;
}

bool gp_nvlink_domain_exists(const struct gp_nvlink_domain *domain);

/* What a failure to start NVML, or to find a GPU, means if the process may open the device. */
enum gp_gpu_fault gp_nvml_fault_of(gp_nvml_result result);

/* Fills `gpu`, which starts zeroed. Returns false if some answer was not this process's to have. */
bool gp_nvml_ask_gpu(const struct gp_nvml_library *nvml, gp_nvml_handle device,
		     struct gp_nvml_gpu *gpu);

#endif
