#include "common/health/read/nvml_gpu.h"

#include <sys/param.h>
#include <unistd.h>

#define MAX_LINKS 64
#define CLOCK_CHANGE_US 20000

#define HARDWARE_REASONS                                                                           \
	(GP_NVML_CLOCKS_HW_SLOWDOWN | GP_NVML_CLOCKS_HW_THERMAL_SLOWDOWN |                         \
	 GP_NVML_CLOCKS_HW_POWER_BRAKE_SLOWDOWN)

struct inquiry {
	const struct gp_nvml_library *nvml;
	gp_nvml_handle device;
	enum gp_gpu_fault fault;
	bool refused;
};

/* Calls one of the library's functions on the GPU, if it has that function. */
#define ASK(inquiry, function, ...)                                                                \
	noted(inquiry, (inquiry)->nvml->function                                                   \
			       ? (inquiry)->nvml->function((inquiry)->device, __VA_ARGS__)         \
			       : GP_NVML_ERROR_FUNCTION_NOT_FOUND)

bool gp_nvlink_domain_exists(const struct gp_nvlink_domain *domain)
{
	static const uint8_t no_cluster[sizeof(domain->cluster)];

	return memcmp(domain->cluster, no_cluster, sizeof(no_cluster)) != 0;
}

enum gp_gpu_fault gp_nvml_fault_of(gp_nvml_result result)
{
	switch (result) {
	case GP_NVML_ERROR_GPU_IS_LOST:
		return GP_GPU_LOST;
	case GP_NVML_ERROR_NOT_FOUND:
	case GP_NVML_ERROR_GPU_NOT_FOUND:
		return GP_GPU_NOT_FOUND;
	case GP_NVML_ERROR_RESET_REQUIRED:
		return GP_GPU_NEEDS_RESET;
	case GP_NVML_ERROR_INSUFFICIENT_POWER:
		return GP_GPU_LACKS_POWER;
	case GP_NVML_ERROR_IRQ_ISSUE:
	case GP_NVML_ERROR_UNKNOWN:
		return GP_GPU_DRIVER_ERROR;
	default:
		return GP_GPU_NO_FAULT;
	}
}

/* Any question may be the one to reveal these. Other errors concern only that question. */
static gp_nvml_result noted(struct inquiry *inquiry, gp_nvml_result result)
{
	if (result == GP_NVML_ERROR_GPU_IS_LOST || result == GP_NVML_ERROR_RESET_REQUIRED)
		inquiry->fault = gp_nvml_fault_of(result);
	inquiry->refused |= result == GP_NVML_ERROR_NO_PERMISSION;
	return result;
}

/* A driver takes a link or a field that it does not know for an invalid argument. */
static bool is_unsupported(gp_nvml_result result)
{
	return result == GP_NVML_ERROR_NOT_SUPPORTED || result == GP_NVML_ERROR_INVALID_ARGUMENT ||
	       result == GP_NVML_ERROR_FUNCTION_NOT_FOUND;
}

static struct gp_gpu_value value_of(gp_nvml_result result, unsigned long long number)
{
	if (result == GP_NVML_SUCCESS)
		return (struct gp_gpu_value){GP_YES, (unsigned)MIN(number, INT32_MAX)};
	return (struct gp_gpu_value){.supported = is_unsupported(result) ? GP_NO : GP_UNKNOWN};
}

static enum gp_fabric_state state_of(const gp_nvml_fabric_v1 *info)
{
	switch (info->state) {
	case GP_NVML_GPU_FABRIC_STATE_NOT_SUPPORTED:
		return GP_FABRIC_NONE;
	case GP_NVML_GPU_FABRIC_STATE_NOT_STARTED:
		return GP_FABRIC_NOT_STARTED;
	case GP_NVML_GPU_FABRIC_STATE_IN_PROGRESS:
		return GP_FABRIC_IN_PROGRESS;
	case GP_NVML_GPU_FABRIC_STATE_COMPLETED:
		return info->status == GP_NVML_SUCCESS ? GP_FABRIC_READY : GP_FABRIC_FAILED;
	default:
		return GP_FABRIC_UNKNOWN;
	}
}

/* It asks for the latest version that the driver knows. */
static void ask_fabric(struct inquiry *inquiry, struct gp_nvml_gpu *gpu)
{
	gp_nvml_fabric answer = {.version = GP_NVML_FABRIC_V3};
	gp_nvml_result result = ASK(inquiry, fabric, &answer);

	if (result != GP_NVML_SUCCESS) {
		answer = (gp_nvml_fabric){.version = GP_NVML_FABRIC_V2};
		result = ASK(inquiry, fabric, &answer);
	}
	if (result != GP_NVML_SUCCESS && inquiry->nvml->fabric_v1) {
		answer = (gp_nvml_fabric){0};
		result = ASK(inquiry, fabric_v1, &answer.info);
	}
	if (result == GP_NVML_SUCCESS)
		gpu->fabric = state_of(&answer.info);
	else if (result == GP_NVML_ERROR_NOT_SUPPORTED ||
		 result == GP_NVML_ERROR_FUNCTION_NOT_FOUND)
		gpu->fabric = GP_FABRIC_NONE;
	if (gpu->fabric == GP_FABRIC_READY) {
		gpu->fabric_mask = answer.health_mask & INT32_MAX;
		gpu->fabric_summary = answer.health_summary;
		memcpy(gpu->domain.cluster, answer.info.cluster, sizeof(gpu->domain.cluster));
		gpu->domain.clique = answer.info.clique;
	}
}

static void ask_links(struct inquiry *inquiry, struct gp_nvml_gpu *gpu)
{
	for (unsigned link = 0; link < MAX_LINKS; link++) {
		unsigned active = 0;
		const gp_nvml_result result = ASK(inquiry, link_state, link, &active);

		if (result == GP_NVML_SUCCESS) {
			gpu->links++;
			gpu->links_up = (uint8_t)(gpu->links_up + (active != 0));
		} else if (result == GP_NVML_ERROR_FUNCTION_NOT_FOUND || !is_unsupported(result)) {
			return;
		}
	}
	gpu->links_known = true;
}

static bool is_wide(const gp_nvml_field *field)
{
	return field->type == GP_NVML_VALUE_TYPE_UNSIGNED_LONG ||
	       field->type == GP_NVML_VALUE_TYPE_UNSIGNED_LONG_LONG ||
	       field->type == GP_NVML_VALUE_TYPE_SIGNED_LONG_LONG;
}

static struct gp_gpu_value ask_recovery_action(struct inquiry *inquiry)
{
	gp_nvml_field field = {.id = GP_NVML_FI_DEV_GET_GPU_RECOVERY_ACTION};
	gp_nvml_result result = ASK(inquiry, fields, 1, &field);

	if (result == GP_NVML_SUCCESS)
		result = noted(inquiry, field.result);
	return value_of(result, is_wide(&field) ? field.value.wide : field.value.narrow);
}

static void ask_memory(struct inquiry *inquiry, struct gp_gpu_value signals[GP_GPU_SIGNALS])
{
	unsigned corrected_rows;
	unsigned uncorrected_rows;
	unsigned pending = 0;
	unsigned failed = 0;
	unsigned long long errors = 0;
	const gp_nvml_result rows =
		ASK(inquiry, remapped_rows, &corrected_rows, &uncorrected_rows, &pending, &failed);
	const gp_nvml_result ecc = ASK(inquiry, ecc_errors, GP_NVML_MEMORY_ERROR_TYPE_UNCORRECTED,
				       GP_NVML_VOLATILE_ECC, &errors);

	signals[GP_REMAP_FAILED] = value_of(rows, failed != 0);
	signals[GP_REMAP_PENDING] = value_of(rows, pending != 0);
	signals[GP_UNCORRECTABLE_ECC] = value_of(ecc, errors);
}

static struct gp_gpu_value ask_clocks(struct inquiry *inquiry)
{
	unsigned long long reasons = 0;
	gp_nvml_result result = ASK(inquiry, clock_reasons, &reasons);

	if (is_unsupported(result))
		result = ASK(inquiry, throttle_reasons, &reasons);
	return value_of(result, reasons & HARDWARE_REASONS);
}

/* A slowdown without a cause also shows for a moment while a healthy GPU changes its clocks. */
static struct gp_gpu_value ask_slowdown(struct inquiry *inquiry)
{
	const struct gp_gpu_value first = ask_clocks(inquiry);

	if (first.number != GP_NVML_CLOCKS_HW_SLOWDOWN)
		return first;
	usleep(CLOCK_CHANGE_US);
	return ask_clocks(inquiry);
}

/*
 * These fields count nanoseconds. Some releases of nvml.h have them at 251 to 253, and others at
 * 269 to 271. Either has settings of power smoothing at the other place, which never rise so far.
 */
static void ask_slowdown_times(struct inquiry *inquiry, struct gp_nvml_gpu *gpu)
{
	static const struct {
		unsigned id;
		enum gp_slowdown_cause cause;
	} places[] = {
		{269, GP_SOFTWARE_THERMAL},
		{251, GP_SOFTWARE_THERMAL},
		{270, GP_HARDWARE_THERMAL},
		{252, GP_HARDWARE_THERMAL},
		{271, GP_POWER_BRAKE},
		{253, GP_POWER_BRAKE},
		{GP_NVML_FI_DEV_PERF_POLICY_THERMAL, GP_SOFTWARE_THERMAL},
	};
	gp_nvml_field fields[GP_LENGTH(places)] = {0};

	for (size_t i = 0; i < GP_LENGTH(places); i++)
		fields[i].id = places[i].id;
	/* A refusal of these alone must not keep the other answers out of the cache. */
	if (!inquiry->nvml->fields ||
	    inquiry->nvml->fields(inquiry->device, GP_LENGTH(fields), fields) != GP_NVML_SUCCESS)
		return;
	for (size_t i = 0; i < GP_LENGTH(places); i++) {
		uint64_t *const slowed_ms = &gpu->slowed_ms[places[i].cause];

		if (fields[i].result != GP_NVML_SUCCESS || !is_wide(&fields[i]))
			continue;
		gpu->timed_slowdowns |= gp_bit(places[i].cause);
		*slowed_ms = MAX(*slowed_ms, fields[i].value.wide / 1000000);
	}
}

bool gp_nvml_ask_gpu(const struct gp_nvml_library *nvml, gp_nvml_handle device,
		     struct gp_nvml_gpu *gpu)
{
	struct inquiry inquiry = {.nvml = nvml, .device = device};
	unsigned mode = 0;
	unsigned pending_mode;

	if (ASK(&inquiry, persistence_mode, &mode) == GP_NVML_SUCCESS)
		gpu->persistent = gp_answer_of(mode != 0);
	gpu->mig = ASK(&inquiry, mig_mode, &mode, &pending_mode) == GP_NVML_SUCCESS && mode != 0;
	ask_fabric(&inquiry, gpu);
	ask_links(&inquiry, gpu);
	gpu->signals[GP_RECOVERY_ACTION] = ask_recovery_action(&inquiry);
	ask_memory(&inquiry, gpu->signals);
	gpu->signals[GP_SLOWDOWN] = ask_slowdown(&inquiry);
	ask_slowdown_times(&inquiry, gpu);
	/* Whatever else such a GPU says follows from that one fault. */
	if (inquiry.fault != GP_GPU_NO_FAULT)
		*gpu = (struct gp_nvml_gpu){.fault = inquiry.fault};
	return !inquiry.refused;
}
