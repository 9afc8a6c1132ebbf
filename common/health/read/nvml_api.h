/*
 * The part of NVML's interface that gpupod uses, so that building needs no CUDA. A name is NVML's
 * behind GP_, and tests/cli/test_nvml_header.py holds each declaration against nvml.h.
 */
#ifndef GPUPOD_HEALTH_NVML_API_H
#define GPUPOD_HEALTH_NVML_API_H

enum gp_nvml_return {
	GP_NVML_SUCCESS = 0,
	GP_NVML_ERROR_INVALID_ARGUMENT = 2,
	GP_NVML_ERROR_NOT_SUPPORTED = 3,
	GP_NVML_ERROR_NO_PERMISSION = 4,
	GP_NVML_ERROR_NOT_FOUND = 6,
	GP_NVML_ERROR_INSUFFICIENT_POWER = 8,
	GP_NVML_ERROR_IRQ_ISSUE = 11,
	GP_NVML_ERROR_FUNCTION_NOT_FOUND = 13,
	GP_NVML_ERROR_GPU_IS_LOST = 15,
	GP_NVML_ERROR_RESET_REQUIRED = 16,
	GP_NVML_ERROR_OPERATING_SYSTEM = 17,
	GP_NVML_ERROR_LIB_RM_VERSION_MISMATCH = 18,
	GP_NVML_ERROR_GPU_NOT_FOUND = 28,
	GP_NVML_ERROR_UNKNOWN = 999,
};

enum {
	GP_NVML_MEMORY_ERROR_TYPE_UNCORRECTED = 1,
	GP_NVML_VOLATILE_ECC = 0,
	GP_NVML_FI_DEV_PERF_POLICY_THERMAL = 75,
	GP_NVML_FI_DEV_GET_GPU_RECOVERY_ACTION = 230,
};

enum gp_nvml_recovery_action {
	GP_NVML_GPU_RECOVERY_ACTION_NONE = 0,
	GP_NVML_GPU_RECOVERY_ACTION_GPU_RESET = 1,
	GP_NVML_GPU_RECOVERY_ACTION_NODE_REBOOT = 2,
	GP_NVML_GPU_RECOVERY_ACTION_DRAIN_P2P = 3,
	GP_NVML_GPU_RECOVERY_ACTION_DRAIN_AND_RESET = 4,
	GP_NVML_GPU_RECOVERY_ACTION_RECOVER_IMEX_DOMAIN = 5,
};

/* NVML calls these nvmlClocksThrottleReasonHwSlowdown, and so on. */
enum gp_nvml_clock_reason {
	GP_NVML_CLOCKS_HW_SLOWDOWN = 0x8,
	GP_NVML_CLOCKS_HW_THERMAL_SLOWDOWN = 0x40,
	GP_NVML_CLOCKS_HW_POWER_BRAKE_SLOWDOWN = 0x80,
};

enum gp_nvml_fabric_state {
	GP_NVML_GPU_FABRIC_STATE_NOT_SUPPORTED = 0,
	GP_NVML_GPU_FABRIC_STATE_NOT_STARTED = 1,
	GP_NVML_GPU_FABRIC_STATE_IN_PROGRESS = 2,
	GP_NVML_GPU_FABRIC_STATE_COMPLETED = 3,
};

/* The first four fields of the health mask are alike: 0 is "not supported", and 2 is "false". */
enum {
	GP_NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW = 0,
	GP_NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_RECOVERY = 2,
	GP_NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY = 4,
	GP_NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ACCESS_TIMEOUT_RECOVERY = 6,
	GP_NVML_GPU_FABRIC_HEALTH_MASK_WIDTH_DEGRADED_BW = 0x3,
	GP_NVML_GPU_FABRIC_HEALTH_MASK_DEGRADED_BW_TRUE = 1,
	GP_NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_INCORRECT_CONFIGURATION = 8,
	GP_NVML_GPU_FABRIC_HEALTH_MASK_WIDTH_INCORRECT_CONFIGURATION = 0xf,
	GP_NVML_GPU_FABRIC_HEALTH_MASK_INCORRECT_CONFIGURATION_NONE = 1,
	GP_NVML_GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY = 2,
	GP_NVML_GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY = 3,
};

enum gp_nvml_value_type {
	GP_NVML_VALUE_TYPE_UNSIGNED_INT = 1,
	GP_NVML_VALUE_TYPE_UNSIGNED_LONG = 2,
	GP_NVML_VALUE_TYPE_UNSIGNED_LONG_LONG = 3,
	GP_NVML_VALUE_TYPE_SIGNED_LONG_LONG = 4,
	GP_NVML_VALUE_TYPE_SIGNED_INT = 5,
};

typedef struct gp_nvml_device *gp_nvml_handle;
typedef enum gp_nvml_return gp_nvml_result;

typedef struct {
	unsigned id;
	unsigned scope;
	long long timestamp;
	long long latency_us;
	enum gp_nvml_value_type type;
	gp_nvml_result result;
	union {
		unsigned narrow;
		unsigned long long wide;
	} value;
} gp_nvml_field;

typedef struct {
	unsigned char cluster[16];
	gp_nvml_result status;
	unsigned clique;
	unsigned char state;
} gp_nvml_fabric_v1;

/* Version 3. Version 2 ends before the summary. */
typedef struct {
	unsigned version;
	gp_nvml_fabric_v1 info;
	unsigned health_mask;
	unsigned char health_summary;
} gp_nvml_fabric;

#define GP_NVML_FABRIC_V2 (36U | 2U << 24)
#define GP_NVML_FABRIC_V3 (40U | 3U << 24)

/* F(member, symbol, is_optional, returned, parameters...) for each function. */
#define GP_NVML_FUNCTIONS(F)                                                                       \
	F(init, nvmlInit_v2, false, gp_nvml_result, void)                                          \
	F(find, nvmlDeviceGetHandleByPciBusId_v2, false, gp_nvml_result, const char *,             \
	  gp_nvml_handle *)                                                                        \
	F(shutdown, nvmlShutdown, true, gp_nvml_result, void)                                      \
	F(error_string, nvmlErrorString, true, const char *, gp_nvml_result)                       \
	F(persistence_mode, nvmlDeviceGetPersistenceMode, true, gp_nvml_result, gp_nvml_handle,    \
	  unsigned *)                                                                              \
	F(mig_mode, nvmlDeviceGetMigMode, true, gp_nvml_result, gp_nvml_handle, unsigned *,        \
	  unsigned *)                                                                              \
	F(link_state, nvmlDeviceGetNvLinkState, true, gp_nvml_result, gp_nvml_handle, unsigned,    \
	  unsigned *)                                                                              \
	F(fabric_v1, nvmlDeviceGetGpuFabricInfo, true, gp_nvml_result, gp_nvml_handle,             \
	  gp_nvml_fabric_v1 *)                                                                     \
	F(fabric, nvmlDeviceGetGpuFabricInfoV, true, gp_nvml_result, gp_nvml_handle,               \
	  gp_nvml_fabric *)                                                                        \
	F(fields, nvmlDeviceGetFieldValues, true, gp_nvml_result, gp_nvml_handle, int,             \
	  gp_nvml_field *)                                                                         \
	F(remapped_rows, nvmlDeviceGetRemappedRows, true, gp_nvml_result, gp_nvml_handle,          \
	  unsigned *, unsigned *, unsigned *, unsigned *)                                          \
	F(ecc_errors, nvmlDeviceGetTotalEccErrors, true, gp_nvml_result, gp_nvml_handle, unsigned, \
	  unsigned, unsigned long long *)                                                          \
	F(clock_reasons, nvmlDeviceGetCurrentClocksEventReasons, true, gp_nvml_result,             \
	  gp_nvml_handle, unsigned long long *)                                                    \
	F(throttle_reasons, nvmlDeviceGetCurrentClocksThrottleReasons, true, gp_nvml_result,       \
	  gp_nvml_handle, unsigned long long *)

/* An optional function that the library lacks is NULL. */
struct gp_nvml_library {
#define GP_NVML_MEMBER(member, symbol, is_optional, returned, ...)                                 \
	returned (*(member))(__VA_ARGS__);
	GP_NVML_FUNCTIONS(GP_NVML_MEMBER)
#undef GP_NVML_MEMBER
};

#endif
