/* gpu-count */
#include "common/health/check/check.h"

/* CUDA loads the driver when a program first needs it, so a launch may yet succeed. */
static const struct gp_cause no_driver =
	GP_QUIET(FAIL, "load the driver with `modprobe nvidia`; dmesg says why if it fails");
static const struct gp_cause missing_gpu =
	GP_TOLD(FAIL, "look for Xid and PCIe errors in dmesg, then power-cycle the node");
static const struct gp_cause excluded_gpu =
	GP_TOLD(FAIL, "replace the GPU, or take it out of NVreg_ExcludedGpus");
static const struct gp_cause hung_driver =
	GP_TOLD(UNKNOWN, "see whether nvidia-smi hangs too, and if so reboot the node");

static bool find_bad_gpus(const struct gp_scope *scope, const struct gp_facts *facts,
			  struct gp_findings *findings)
{
	const struct gp_driver_facts *const driver = &facts->driver;
	bool found = false;

	gp_for_each_bit (i, scope->gpus) {
		const struct gp_subject gpu = gp_gpu_subject(scope, i);

		if (facts->nvml.gpus[i].lost)
			gp_found(findings, &missing_gpu, gpu.text,
				 "the GPU has fallen off the bus");
		else if (driver->loaded == GP_YES && !(driver->listed & gp_bit(i)))
			gp_found(findings, &missing_gpu, gpu.text,
				 "the driver does not list this GPU: it has %u of %u",
				 driver->gpu_count, scope->node->machine.gpu_count);
		else if (driver->excluded & gp_bit(i))
			gp_found(findings, &excluded_gpu, gpu.text, "the driver excludes this GPU");
		else if (driver->unreadable & gp_bit(i))
			gp_found(findings, &gp_unreadable, gpu.text,
				 "the driver's description of this GPU cannot be read");
		else
			continue;
		found = true;
	}
	return found;
}

void gp_check_gpu_count(const struct gp_scope *scope, const struct gp_facts *facts,
			struct gp_findings *findings)
{
	const struct gp_profile *const profile = &scope->node->profile;
	const struct gp_driver_facts *const driver = &facts->driver;
	const unsigned on_bus = scope->node->machine.gpu_count;
	const unsigned count = on_bus ? on_bus : driver->gpu_count;
	/* A step that was given the GPUs it asked for does not miss the others. */
	const bool wants_all = scope->gpus == gp_mask_below(on_bus);

	if (facts->nvml.hung)
		gp_found(findings, &hung_driver, "NVML", "%s, so the GPUs were not checked",
			 facts->nvml.problem);
	if (find_bad_gpus(scope, facts, findings))
		return;
	if (count < profile->gpu_count && wants_all)
		gp_found(findings, &missing_gpu, GP_WHOLE_NODE, "%u GPUs, where a %s has %u", count,
			 profile->name, profile->gpu_count);
	else if (count == 0 && (scope->node->machine.core_count || driver->loaded == GP_NO))
		gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "no GPUs");
	else if (driver->loaded == GP_NO)
		gp_found(findings, &no_driver, GP_WHOLE_NODE,
			 "%u GPUs, but NVIDIA's driver is not loaded", count);
	else if (driver->loaded == GP_UNKNOWN || count == 0)
		gp_found(findings, &gp_unreadable, GP_WHOLE_NODE,
			 "the driver's list of GPUs cannot be read");
	else
		gp_found(findings, &gp_fine, GP_WHOLE_NODE, "%u GPUs", count);
}
