/* nvlink: whether each GPU's links are up. */
#include <sys/param.h>

#include "common/health/check.h"
#include "common/health/read/nvml.h"
#include "common/health/read/nvswitch.h"
#include "common/nccl/harm.h"
#include "common/node/out_of_service.h"

static const struct gp_cause links_down =
	GP_TOLD(FAIL, "see `nvidia-smi nvlink --status`, then reset the GPUs or reboot the node");
static const struct gp_cause fewer_links =
	GP_TOLD(WARN, "see `nvidia-smi nvlink --status`, and reseat any NVLink bridge");
static const struct gp_cause turned_off = GP_TOLD(WARN, "unset it, unless that is what you want");

/* How many links the platform is known to give each GPU, or 0. */
static unsigned links_due(const struct gp_scope *scope, const struct gp_facts *facts, unsigned gpu)
{
	if (scope->node->profile.nvlinks || !gp_has_fabric(scope, facts))
		return scope->node->profile.nvlinks;
	return scope->node->machine.gpus[gpu].model.links;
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

/*
 * Without NVSwitches, links lead from GPU to GPU. The others may then lack as many in all as the
 * GPUs that are out of service had.
 */
static bool lack_only_peers(const struct gp_scope *scope, const struct gp_facts *facts,
			    unsigned links_each)
{
	const struct gp_node *const node = scope->node;
	const unsigned out = gp_mask_count(node->out_of_service.gpus) +
			     gp_out_of_service_count(node, GP_PART_GPU, GP_PART_ABSENT);
	unsigned lacking = 0;

	gp_for_each_bit (i, gp_gpus_in_service(node)) {
		const struct gp_nvml_gpu *const gpu = &gp_nvml_facts(facts)->gpus[i];

		if (gpu->links_known && gpu->links_up < links_each)
			lacking += links_each - gpu->links_up;
	}
	return lacking <= out * links_each && !gp_has_fabric(scope, facts);
}

static void judge_links(const struct gp_scope *scope, const struct gp_facts *facts, unsigned index,
			struct gp_findings *findings)
{
	const struct gp_nvml_gpu *const gpu = &gp_nvml_facts(facts)->gpus[index];
	const struct gp_subject name = gp_gpu_subject(scope, index);
	const unsigned due = links_due(scope, facts, index);
	const unsigned peers = links_of_peers(&scope->node->machine, gp_nvml_facts(facts), index);
	const unsigned usual = MAX(due, peers);
	const unsigned model_links = scope->node->machine.gpus[index].model.links;
	/* Links stay down without Fabric Manager, which is then the one cause to tell of. */
	const bool is_untrained = gp_lacks_fabric_manager(facts) || gp_gpu_awaits_fabric(gpu);

	if (!gpu->links_known)
		gp_found(findings, &gp_unreadable, name.text, "%s",
			 gp_nvml_silence(gp_nvml_facts(facts)));
	else if (gpu->mig)
		gp_found(findings, &gp_not_applicable, name.text, "MIG mode turns NVLink off");
	else if (is_untrained && (gpu->links_up == 0 || scope->at_launch))
		gp_found(findings, &gp_not_applicable, name.text,
			 "its NVLinks wait for Fabric Manager");
	else if (gpu->links_up < usual && lack_only_peers(scope, facts, MAX(usual, model_links)))
		gp_found(findings, &gp_not_applicable, name.text,
			 "%u NVLinks are up, and the others lead to a GPU that is out of service",
			 gpu->links_up);
	else if (gpu->links_up < due)
		gp_found(findings, &links_down, name.text, "%u of %u NVLinks are up", gpu->links_up,
			 due);
	else if (gpu->links_up == 0 && gp_has_fabric(scope, facts))
		gp_found(findings, &links_down, name.text, "no NVLink is up");
	else if (gpu->links_up == 0)
		gp_found(findings, &gp_not_applicable, name.text, "no NVLinks in use");
	else if (!due && gpu->links_up < peers)
		gp_found(findings, &fewer_links, name.text,
			 "%u NVLinks are up, where others have %u", gpu->links_up, peers);
	else
		gp_found(findings, &gp_fine, name.text, "NV%u", gpu->links_up);
}

static bool has_linked_gpus(const struct gp_scope *scope, const struct gp_facts *facts)
{
	unsigned linked = 0;

	gp_for_each_bit (i, scope->gpus) {
		const struct gp_nvml_gpu *const gpu = &gp_nvml_facts(facts)->gpus[i];

		linked += gpu->links_known ? gpu->links_up > 0 : gp_has_fabric(scope, facts);
	}
	return linked > 1;
}

static void judge_variables(const struct gp_scope *scope, const struct gp_facts *facts,
			    struct gp_findings *findings)
{
	struct gp_nccl_settings settings;
	struct gp_text setting = {0};

	gp_nccl_settings_read(scope->node, &scope->config->env, scope->user, &settings);

	const enum gp_nccl_variable obstacle = gp_nccl_nvlink_obstacle(&settings);
	if (obstacle == GP_NCCL_VARIABLE_COUNT || !has_linked_gpus(scope, facts))
		return;
	gp_nccl_setting_describe(&settings, obstacle, &setting);
	gp_found(findings, &turned_off, gp_nccl_variable_name(obstacle),
		 "it %s, so NCCL will copy between GPUs through host memory, and not over NVLink",
		 gp_text_string(&setting));
	gp_text_free(&setting);
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	if (!scope->gpus)
		gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "no GPUs");
	gp_for_each_bit (i, scope->gpus)
		judge_links(scope, facts, i, findings);
	/* In a rack they keep NCCL off the links between nodes too, and the imex check says so. */
	if (!scope->multi_node || !gp_is_in_nvlink_domain(scope, facts))
		judge_variables(scope, facts, findings);
}

const struct gp_check gp_nvlink_check = {
	.id = "nvlink",
	.concern = GP_PEERS,
	.readings = {&gp_nvswitch_reading, &gp_nvml_reading},
	.judge = judge,
};
