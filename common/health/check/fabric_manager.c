/* fabric-manager: whether CUDA can use the NVSwitches. */
#include "common/health/check.h"
#include "common/health/read/nvml.h"
#include "common/health/read/nvswitch.h"

#define MANAGER "nv-fabricmanager"

static const struct gp_cause no_manager =
	GP_TOLD(FAIL, "`systemctl start nvidia-fabricmanager`; its version must be the driver's");
static const struct gp_cause unregistered =
	GP_TOLD(FAIL, "read /var/log/fabricmanager.log, reset the GPUs and restart Fabric Manager");
static const struct gp_cause registering =
	GP_TOLD(WARN, "wait a minute; if it stays so, read /var/log/fabricmanager.log");

static void judge_registration(const struct gp_nvml_facts *nvml, unsigned index, const char *gpu,
			       struct gp_findings *findings)
{
	switch (nvml->gpus[index].fabric) {
	case GP_FABRIC_NONE:
		break;
	case GP_FABRIC_UNKNOWN:
		gp_found(findings, &gp_unreadable, gpu, "its fabric state is not known: %s",
			 gp_nvml_silence(nvml));
		break;
	case GP_FABRIC_NOT_STARTED:
		gp_found(findings, &unregistered, gpu, "the GPU has not joined the NVLink fabric");
		break;
	case GP_FABRIC_IN_PROGRESS:
		gp_found(findings, &registering, gpu, "the GPU is still joining the NVLink fabric");
		break;
	case GP_FABRIC_FAILED:
		gp_found(findings, &unregistered, gpu, "the GPU failed to join the NVLink fabric");
		break;
	case GP_FABRIC_READY:
		gp_found(findings, &gp_fine, gpu, "has joined the NVLink fabric");
		break;
	}
}

static bool is_ampere(const struct gp_scope *scope, unsigned gpu)
{
	return scope->node->machine.gpus[gpu].pci.model >> 8 == 0x20;
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	const struct gp_nvswitch_facts *const nvswitch = gp_nvswitch_facts(facts);

	if (gp_lacks_fabric_manager(facts)) {
		gp_found(findings, &no_manager, MANAGER,
			 "Fabric Manager %s, so CUDA cannot use the NVSwitches",
			 nvswitch->manager == GP_FABRIC_MANAGER_STALE
				 ? "is not running (its pid file is stale)"
				 : "is not running");
		return;
	}
	if (nvswitch->manager == GP_FABRIC_MANAGER_RUNNING)
		gp_found(findings, &gp_fine, MANAGER, "running");
	else if (nvswitch->present != GP_NO)
		gp_found(findings, &gp_unreadable, MANAGER, "cannot tell whether it is running");
	else if (!gp_has_fabric(scope, facts))
		gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "no NVSwitches");
	if (!gp_has_fabric(scope, facts))
		return;
	gp_for_each_bit (i, scope->gpus) {
		/* An A100 has no fabric state to miss. */
		if (!is_ampere(scope, i) ||
		    gp_nvml_facts(facts)->gpus[i].fabric != GP_FABRIC_UNKNOWN)
			judge_registration(gp_nvml_facts(facts), i, gp_gpu_subject(scope, i).text,
					   findings);
	}
}

const struct gp_check gp_fabric_manager_check = {
	.id = "fabric-manager",
	.concern = GP_CUDA,
	.readings = {&gp_nvswitch_reading, &gp_nvml_reading},
	.judge = judge,
};
