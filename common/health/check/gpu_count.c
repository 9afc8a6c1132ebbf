/* gpu-count: whether the node has every GPU, and the driver can use each. */
#include <errno.h>
#include <unistd.h>

#include "common/health/check.h"
#include "common/health/read/board.h"
#include "common/health/read/nvml.h"
#include "common/node/out_of_service.h"

#define PERSIST "turn persistence mode on, with nvidia-persistenced or `nvidia-smi -pm 1`"

/* CUDA loads the driver when a program first needs it, so a launch may yet succeed. */
static const struct gp_cause no_driver =
	GP_QUIET(FAIL, "load the driver with `modprobe nvidia`; dmesg says why if it fails");
static const struct gp_cause missing_gpu =
	GP_TOLD(FAIL, "look for Xid and PCIe errors in dmesg, then power-cycle the node");
static const struct gp_cause hung_driver =
	GP_TOLD(UNKNOWN, "see whether nvidia-smi hangs too, and if so reboot the node");
static const struct gp_cause hung_nvml =
	GP_TOLD(UNKNOWN, "if nvidia-smi hangs too, reboot the node; if it is only slow, " PERSIST);
static const struct gp_cause late_nvml =
	GP_TOLD(UNKNOWN, PERSIST
		", without which NVML takes seconds for each GPU; `gpupod check` waits longer");
static const struct gp_cause slow_nvml = GP_TOLD(WARN, PERSIST);
static const struct gp_cause mismatch =
	GP_TOLD(FAIL, "reload NVIDIA's kernel modules or reboot, to finish the driver's upgrade");
static const struct gp_cause needs_reset =
	GP_TOLD(FAIL, "reset the GPU with `nvidia-smi --gpu-reset`, or reboot the node");
static const struct gp_cause no_power = GP_TOLD(FAIL, "check the GPU's power cables");
static const struct gp_cause not_started =
	GP_TOLD(FAIL, "look for RmInitAdapter and Xid errors in dmesg, then power-cycle the node");

static const struct {
	const struct gp_cause *cause;
	const char *detail;
} faults[] = {
	[GP_GPU_LOST] = {&missing_gpu, "the GPU has fallen off the bus"},
	[GP_GPU_NOT_FOUND] = {&not_started, "the driver lists this GPU, but NVML does not find it"},
	[GP_GPU_NEEDS_RESET] = {&needs_reset, "NVML cannot use this GPU until it is reset"},
	[GP_GPU_LACKS_POWER] = {&no_power, "NVML cannot open this GPU, which lacks power"},
	[GP_GPU_DRIVER_ERROR] = {&not_started,
				 "NVML cannot open this GPU: the driver has an error"},
};

struct listing {
	enum gp_answer loaded;
	unsigned gpu_count; /* that the driver lists */
	gp_mask listed;     /* those of them that the machine has */
};

/* A partial tree may lack all of proc/, which says nothing about the driver. */
static enum gp_answer absent_from_proc(const struct gp_root *root)
{
	return errno == ENOENT && gp_root_access(root, F_OK, "proc/driver") ? GP_NO : GP_UNKNOWN;
}

static void read_listing(const struct gp_scope *scope, void *result)
{
	struct listing *const listing = result;
	const struct gp_node *const node = scope->node;
	struct gp_listing names;
	gp_pci_address address;

	listing->loaded = gp_root_list(&node->root, &names, GP_DRIVER_GPUS)
				  ? GP_YES
				  : absent_from_proc(&node->root);
	for (size_t n = 0; n < names.count; n++) {
		if (!gp_pci_parse(gp_trimmed(gp_listing_name(&names, n)), &address))
			continue;
		listing->gpu_count++;
		for (unsigned i = 0; i < node->machine.gpu_count; i++)
			listing->listed |=
				node->machine.gpus[i].pci.address == address ? gp_bit(i) : 0;
	}
	gp_listing_free(&names);
}

static const struct gp_capture_pattern patterns[] = {
	{"proc/driver", gp_keep_all},
	{GP_DRIVER_GPUS, gp_keep_all},
	{GP_DRIVER_GPUS "/*", gp_keep_all},
	{0},
};

static const struct gp_reading listing_reading = {
	.what = "the driver's list of GPUs",
	.size = sizeof(struct listing),
	.read = read_listing,
	.patterns = patterns,
};

static bool find_bad_gpus(const struct gp_scope *scope, const struct gp_facts *facts,
			  struct gp_findings *findings)
{
	const struct listing *const listing = gp_facts_get(facts, &listing_reading);
	const struct gp_driver *const driver = &scope->node->driver;
	bool found = false;

	gp_for_each_bit (i, scope->gpus) {
		const struct gp_subject gpu = gp_gpu_subject(scope, i);
		const enum gp_gpu_fault fault = gp_nvml_facts(facts)->gpus[i].fault;

		if (fault != GP_GPU_NO_FAULT)
			gp_found(findings, faults[fault].cause, gpu.text, "%s",
				 faults[fault].detail);
		else if (listing->loaded == GP_YES && !(listing->listed & gp_bit(i)))
			gp_found(findings, &missing_gpu, gpu.text,
				 "the driver does not list this GPU: it has %u of %u",
				 listing->gpu_count, scope->node->machine.gpu_count);
		else if (driver->stalled & gp_bit(i))
			gp_found(findings, &hung_driver, gpu.text,
				 "the driver did not describe this GPU in time");
		else if (listing->listed & ~driver->described & gp_bit(i))
			gp_found(findings, &gp_unreadable, gpu.text,
				 "the driver's description of this GPU cannot be read");
		else
			continue;
		found = true;
	}
	return found;
}

/* Returns false if no GPU can be used. */
static bool judge_nvml(const struct gp_scope *scope, const struct gp_nvml_facts *nvml,
		       struct gp_findings *findings)
{
	switch (nvml->state) {
	case GP_NVML_USUAL:
	case GP_NVML_RESTING:
		break;
	case GP_NVML_SLOW:
		/* Only the step that was delayed is told. */
		if ((nvml->waited || !scope->at_launch) && gp_nvml_has_persistence(nvml, GP_NO))
			gp_found(findings, &slow_nvml, "NVML",
				 "persistence mode is off, so NVML and CUDA take seconds to start");
		else if (!scope->at_launch && !gp_nvml_has_persistence(nvml, GP_YES))
			gp_found(findings, &slow_nvml, "NVML",
				 "NVML takes seconds to answer, as it does without persistence "
				 "mode");
		break;
	case GP_NVML_LATE:
	case GP_NVML_HUNG:
		if (nvml->unreached & scope->gpus)
			gp_found(findings, nvml->state == GP_NVML_HUNG ? &hung_nvml : &late_nvml,
				 "NVML", "%s, so the GPUs were not checked", nvml->problem);
		break;
	case GP_NVML_MISMATCHED:
		gp_found(
			findings, &mismatch, "NVML",
			"a version mismatch between NVIDIA's libraries and the loaded driver keeps "
			"NVML and NCCL from starting");
		return false;
	case GP_NVML_BROKEN:
		gp_found(findings, &not_started, "NVML", "%s", nvml->problem);
		return false;
	}
	return true;
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	const struct gp_profile *const profile = &scope->node->profile;
	const struct listing *const listing = gp_facts_get(facts, &listing_reading);
	const unsigned on_bus = scope->node->machine.gpu_count;
	const unsigned count = on_bus ? on_bus : listing->gpu_count;
	const unsigned removed = gp_out_of_service_count(scope->node, GP_PART_GPU, GP_PART_ABSENT);
	/* A step that was given the GPUs it asked for does not miss the others. */
	const bool wants_all = scope->gpus == gp_gpus_in_service(scope->node);
	const struct gp_board *const board = gp_facts_get(facts, &gp_board_reading);
	const struct gp_nvml_facts *const nvml = gp_nvml_facts(facts);

	if (!judge_nvml(scope, nvml, findings) || find_bad_gpus(scope, facts, findings))
		return;
	if (count + removed < profile->gpu_count && wants_all)
		gp_found(findings, &missing_gpu, GP_WHOLE_NODE, "%u GPUs, where a %s has %u", count,
			 profile->name, profile->gpu_count);
	else if (board->found + removed < board->due && wants_all)
		gp_found(findings, &missing_gpu, GP_WHOLE_NODE, "%u GPUs, where their board has %u",
			 board->found, board->due);
	else if (count == 0 && (scope->node->machine.core_count || listing->loaded == GP_NO))
		gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "no GPUs");
	else if (listing->loaded == GP_NO)
		gp_found(findings, &no_driver, GP_WHOLE_NODE,
			 "%u GPUs, but NVIDIA's driver is not loaded", count);
	else if (listing->loaded == GP_UNKNOWN || count == 0)
		gp_found(findings, &gp_unreadable, GP_WHOLE_NODE,
			 "the driver's list of GPUs cannot be read");
	else
		gp_found(findings, &gp_fine, GP_WHOLE_NODE, "%u GPUs%s",
			 count - gp_mask_count(scope->node->out_of_service.gpus),
			 gp_nvml_has_persistence(nvml, GP_NO) ? ", with persistence mode off" : "");
}

const struct gp_check gp_gpu_count_check = {
	.id = "gpu-count",
	.concern = GP_CUDA,
	.readings = {&listing_reading, &gp_board_reading, &gp_nvml_reading},
	.judge = judge,
};
