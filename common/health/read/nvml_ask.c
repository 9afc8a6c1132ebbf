#include "common/health/read/nvml_ask.h"

#include "common/os/cache.h"
#include "common/os/cgroup.h"
#include "common/os/library.h"

/* NVML's few declarations are repeated here, so that building needs no CUDA. */

#define MAX_AGE_S 60
#define MAX_LINKS 64

enum result {
	SUCCESS = 0,
	INVALID_ARGUMENT = 2,
	NOT_SUPPORTED = 3,
	NO_PERMISSION = 4,
	NOT_FOUND = 6,
	GPU_IS_LOST = 15,
};

enum registration {
	NO_FABRIC,
	NOT_STARTED,
	IN_PROGRESS,
	COMPLETED,
};

/* nvmlGpuFabricInfo_t */
struct fabric_info {
	unsigned char cluster[16];
	int status;
	unsigned clique;
	unsigned char state;
};

/* nvmlGpuFabricInfo_v2_t */
struct fabric_info_v2 {
	unsigned version;
	struct fabric_info info;
	unsigned health;
};

struct device;

struct nvml {
	int (*init)(void);
	int (*shutdown)(void);
	const char *(*error_string)(int result);
	int (*find)(const char *pci_address, struct device **device);
	int (*link_state)(struct device *device, unsigned link, int *active);
	int (*mig_mode)(struct device *device, unsigned *current, unsigned *pending);
	int (*fabric)(struct device *device, struct fabric_info *info);
	int (*fabric_v2)(struct device *device, struct fabric_info_v2 *info);
};

static enum gp_fabric_state ask_fabric(const struct nvml *nvml, struct device *device)
{
	struct fabric_info_v2 answer = {.version = (unsigned)sizeof(answer) | 2U << 24};
	int result = NOT_SUPPORTED;

	if (nvml->fabric_v2)
		result = nvml->fabric_v2(device, &answer);
	else if (nvml->fabric)
		result = nvml->fabric(device, &answer.info);
	if (result != SUCCESS)
		return result == NOT_SUPPORTED ? GP_FABRIC_NONE : GP_FABRIC_UNKNOWN;

	switch (answer.info.state) {
	case NO_FABRIC:
		return GP_FABRIC_NONE;
	case NOT_STARTED:
		return GP_FABRIC_NOT_STARTED;
	case IN_PROGRESS:
		return GP_FABRIC_IN_PROGRESS;
	case COMPLETED:
		return answer.info.status == SUCCESS ? GP_FABRIC_READY : GP_FABRIC_FAILED;
	default:
		return GP_FABRIC_UNKNOWN;
	}
}

/* Returns the error that ended it, or SUCCESS. */
static int ask_links(const struct nvml *nvml, struct device *device, struct gp_nvml_gpu *gpu)
{
	for (unsigned link = 0; link < MAX_LINKS; link++) {
		int active = 0;
		const int result = nvml->link_state(device, link, &active);

		if (result == SUCCESS) {
			gpu->links++;
			gpu->links_up = (uint8_t)(gpu->links_up + (active != 0));
		} else if (result != INVALID_ARGUMENT && result != NOT_SUPPORTED) {
			gpu->lost = result == GPU_IS_LOST;
			return result;
		}
	}
	gpu->links_known = true;
	return SUCCESS;
}

/* What a device cgroup makes of a GPU that another job holds. */
static bool is_refusal(int result)
{
	return result == NO_PERMISSION || result == NOT_FOUND;
}

/* Returns false if NVML refused. */
static bool ask_gpu(const struct nvml *nvml, gp_pci_address address, struct gp_nvml_gpu *gpu)
{
	struct device *device;
	const int result = nvml->find(gp_pci_name(address).text, &device);
	unsigned current;
	unsigned pending;

	if (result != SUCCESS) {
		gpu->lost = result == GPU_IS_LOST;
		return !is_refusal(result);
	}
	gpu->mig = nvml->mig_mode && nvml->mig_mode(device, &current, &pending) == SUCCESS &&
		   current != 0;
	gpu->fabric = ask_fabric(nvml, device);
	return !is_refusal(ask_links(nvml, device, gpu));
}

struct answer {
	struct gp_nvml_facts facts;
	bool refused; /* in part or whole, so another job may get another answer */
};

static bool ask(struct gp_child *child, const void *input, void *output, struct gpupod_error *error)
{
	const struct gp_node *const node = input;
	struct answer *const answer = output;
	struct nvml nvml;
	const struct gp_symbol symbols[] = {
		{"nvmlInit_v2", &nvml.init, false},
		{"nvmlShutdown", &nvml.shutdown, false},
		{"nvmlErrorString", &nvml.error_string, false},
		{"nvmlDeviceGetHandleByPciBusId_v2", &nvml.find, false},
		{"nvmlDeviceGetNvLinkState", &nvml.link_state, false},
		{"nvmlDeviceGetMigMode", &nvml.mig_mode, true},
		{"nvmlDeviceGetGpuFabricInfo", &nvml.fabric, true},
		{"nvmlDeviceGetGpuFabricInfoV", &nvml.fabric_v2, true},
		{0},
	};

	(void)child;
	if (!gp_library_load("libnvidia-ml.so.1", symbols, error))
		return false;

	const int result = nvml.init();
	if (result != SUCCESS) {
		answer->refused = is_refusal(result);
		gp_format_line(answer->facts.problem, sizeof(answer->facts.problem),
			       "NVML did not start: %s", nvml.error_string(result));
		return true;
	}

	/* A GPU that the driver does not drive is refused to every job alike. */
	const struct gp_driver *const driver = &node->driver;
	const gp_mask driven = driver->described ? gp_driver_gpus(driver) : ~(gp_mask)0;
	for (unsigned i = 0; i < node->machine.gpu_count; i++) {
		if (!ask_gpu(&nvml, node->machine.gpus[i].pci.address, &answer->facts.gpus[i]))
			answer->refused |= (driven & gp_bit(i)) != 0;
	}
	nvml.shutdown();
	return true;
}

void gp_nvml_ask(const struct gp_scope *scope, struct gp_nvml_facts *facts)
{
	const struct gp_node *const node = scope->node;
	struct answer answer;
	const struct gp_child_work work = {
		{"NVML", 0, GP_NVML_LIMIT_MS}, ask, node, sizeof(answer)};
	struct gp_cache_entry entry = {
		.name = "nvml", .size = sizeof(*facts), .max_age_s = MAX_AGE_S};
	struct gpupod_error error;

	for (unsigned i = 0; i < node->machine.gpu_count; i++)
		entry.key = gp_hash(entry.key, &node->machine.gpus[i].pci.address,
				    sizeof(gp_pci_address));
	/* The command asks afresh: whoever runs it may just have mended something. */
	if (scope->at_launch && gp_cache_load(&node->root, &entry, facts))
		return;

	const enum gp_child_outcome outcome = gp_child_run(NULL, &work, &answer, NULL, &error);
	if (outcome != GP_CHILD_DONE) {
		answer = (struct answer){.facts.hung = outcome == GP_CHILD_TIMED_OUT};
		gp_copy_string(answer.facts.problem, sizeof(answer.facts.problem), error.message);
	}
	*facts = answer.facts;
	/* Silence is kept too, so that a hung driver delays one step a minute and not all. */
	if (facts->hung || (!answer.refused && !gp_cgroup_is_a_jobs(&node->root)))
		gp_cache_store(&node->root, &entry, facts);
}
