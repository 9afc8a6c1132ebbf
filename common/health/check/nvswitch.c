/* fabric-manager and nvlink */
#include "common/health/check/check.h"

#define MANAGER "nv-fabricmanager"

static const struct gp_cause no_manager =
	GP_TOLD(FAIL, "`systemctl start nvidia-fabricmanager`; its version must be the driver's");
static const struct gp_cause unregistered =
	GP_TOLD(FAIL, "read /var/log/fabricmanager.log, reset the GPUs and restart Fabric Manager");
static const struct gp_cause registering =
	GP_TOLD(WARN, "wait a minute; if it stays so, read /var/log/fabricmanager.log");
static const struct gp_cause links_down =
	GP_TOLD(FAIL, "see `nvidia-smi nvlink --status`, then reset the GPUs or reboot the node");
static const struct gp_cause fewer_links =
	GP_TOLD(WARN, "see `nvidia-smi nvlink --status`, and reseat any NVLink bridge");

/* The links of each GPU on an NVSwitch board, by PCI device id. */
static const struct model {
	uint16_t id;
	uint8_t links;
} models[] = {
	{0x20b0, 12}, /* A100, 40 GB */
	{0x20b2, 12}, /* A100, 80 GB */
	{0x2330, 18}, /* H100 */
	{0x2335, 18}, /* H200 */
	{0x2901, 18}, /* B200 */
};

static const char *why_unanswered(const struct gp_nvml_facts *nvml)
{
	return nvml->problem[0] ? nvml->problem : "NVML does not answer for this GPU";
}

static void judge_registration(const struct gp_nvml_facts *nvml, unsigned index, const char *gpu,
			       struct gp_findings *findings)
{
	switch (nvml->gpus[index].fabric) {
	case GP_FABRIC_NONE:
		break;
	case GP_FABRIC_UNKNOWN:
		gp_found(findings, &gp_unreadable, gpu, "its fabric state is not known: %s",
			 why_unanswered(nvml));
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

/* From B200 on the switches are no PCI devices, and only the GPUs show that they exist. */
static bool has_fabric(const struct gp_scope *scope, const struct gp_facts *facts)
{
	gp_for_each_bit (i, scope->gpus) {
		if (facts->nvml.gpus[i].fabric > GP_FABRIC_NONE)
			return true;
	}
	return facts->nvswitch.present == GP_YES;
}

static bool lacks_manager(const struct gp_facts *facts)
{
	return facts->nvswitch.manager == GP_FABRIC_MANAGER_ABSENT ||
	       facts->nvswitch.manager == GP_FABRIC_MANAGER_STALE;
}

static bool is_ampere(const struct gp_scope *scope, unsigned gpu)
{
	return scope->node->machine.gpus[gpu].pci.model >> 8 == 0x20;
}

void gp_check_fabric_manager(const struct gp_scope *scope, const struct gp_facts *facts,
			     struct gp_findings *findings)
{
	const struct gp_nvswitch_facts *const nvswitch = &facts->nvswitch;

	if (lacks_manager(facts)) {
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
	else if (!has_fabric(scope, facts))
		gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "no NVSwitches");
	if (!has_fabric(scope, facts))
		return;
	gp_for_each_bit (i, scope->gpus) {
		/* An A100 has no fabric state to miss. */
		if (!is_ampere(scope, i) || facts->nvml.gpus[i].fabric != GP_FABRIC_UNKNOWN)
			judge_registration(&facts->nvml, i, gp_gpu_subject(scope, i).text,
					   findings);
	}
}

/* How many links the platform is known to give each GPU, or 0. */
static unsigned links_due(const struct gp_scope *scope, const struct gp_facts *facts, unsigned gpu)
{
	if (scope->node->profile.nvlinks || !has_fabric(scope, facts))
		return scope->node->profile.nvlinks;
	for (size_t i = 0; i < GP_LENGTH(models); i++) {
		if (models[i].id == scope->node->machine.gpus[gpu].pci.model)
			return models[i].links;
	}
	return 0;
}

/* The most links that a GPU of the same model has up. */
static unsigned links_of_peers(const struct gp_machine *machine, const struct gp_nvml_facts *nvml,
			       unsigned gpu)
{
	unsigned most = 0;

	for (unsigned i = 0; i < machine->gpu_count; i++) {
		if (machine->gpus[i].pci.model == machine->gpus[gpu].pci.model &&
		    nvml->gpus[i].links_known && nvml->gpus[i].links_up > most)
			most = nvml->gpus[i].links_up;
	}
	return most;
}

static void judge_links(const struct gp_scope *scope, const struct gp_facts *facts, unsigned index,
			struct gp_findings *findings)
{
	const struct gp_nvml_gpu *const gpu = &facts->nvml.gpus[index];
	const struct gp_subject name = gp_gpu_subject(scope, index);
	const unsigned due = links_due(scope, facts, index);
	const unsigned peers = links_of_peers(&scope->node->machine, &facts->nvml, index);

	if (!gpu->links_known)
		gp_found(findings, &gp_unreadable, name.text, "%s", why_unanswered(&facts->nvml));
	else if (gpu->mig)
		gp_found(findings, &gp_not_applicable, name.text, "MIG mode turns NVLink off");
	else if (gpu->links_up < due)
		gp_found(findings, &links_down, name.text, "%u of %u NVLinks are up", gpu->links_up,
			 due);
	else if (gpu->links_up == 0 && has_fabric(scope, facts))
		gp_found(findings, &links_down, name.text, "no NVLink is up");
	else if (gpu->links_up == 0)
		gp_found(findings, &gp_not_applicable, name.text, "no NVLinks in use");
	else if (!due && gpu->links_up < peers)
		gp_found(findings, &fewer_links, name.text,
			 "%u NVLinks are up, where others have %u", gpu->links_up, peers);
	else
		gp_found(findings, &gp_fine, name.text, "NV%u", gpu->links_up);
}

void gp_check_nvlink(const struct gp_scope *scope, const struct gp_facts *facts,
		     struct gp_findings *findings)
{
	/* The links stay down without Fabric Manager, which is the one cause to tell of. */
	if (scope->at_launch && lacks_manager(facts))
		return;
	if (!scope->gpus)
		gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "no GPUs");
	gp_for_each_bit (i, scope->gpus)
		judge_links(scope, facts, i, findings);
}
