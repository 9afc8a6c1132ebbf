/* efa: what AWS's NCCL plugin needs of the node and of the job's variables. */
#include "common/health/check.h"
#include "common/health/missing_rails.h"
#include "common/health/nccl_paths.h"
#include "common/health/read/ports.h"
#include "common/node/out_of_service.h"

#define LOAD_DRIVER "install AWS's EFA software, and `modprobe efa`"
#define ATTACH "start the instance with all its EFA interfaces; in ParallelCluster, enable Efa"
#define EFA_MODELS 0xefa0 /* and the fifteen after it */

/* The first of each pair is for when nic-count already tells the user that rails are missing. */
static const struct gp_cause no_driver[] = {GP_QUIET(FAIL, LOAD_DRIVER),
					    GP_TOLD(FAIL, LOAD_DRIVER)};
static const struct gp_cause none_attached[] = {GP_QUIET(FAIL, ATTACH), GP_TOLD(FAIL, ATTACH)};
static const struct gp_cause harmful_setting = GP_TOLD(WARN, "unset it");

/* Any value of these does harm. */
static const struct rule {
	const char *variable;
	const char *harm;
} rules[] = {
	{"NCCL_TOPO_FILE", "AWS's plugin will not supply its own topology"},
	{"RDMAV_FORK_SAFE", "AWS advises against it, as it can break registration"},
	{"RDMAV_HUGEPAGES_SAFE", "AWS advises against it, as it can break registration"},
};

static bool is_efa(const struct gp_pci_device *nic)
{
	return nic->vendor == GP_VENDOR_AMAZON && (nic->model & ~0xf) == EFA_MODELS;
}

static bool lacks_driver(const struct gp_node *node, const struct gp_pci_device *nic)
{
	return is_efa(nic) && !gp_ports_have_function(&node->ports, nic->address) &&
	       !gp_is_unbound_on_purpose(node, nic);
}

static void judge_devices(const struct gp_scope *scope, const struct gp_facts *facts,
			  struct gp_findings *findings)
{
	const struct gp_node *const node = scope->node;
	const struct gp_pci_device *const nics = node->machine.nics;
	const bool untold = !gp_rails_are_missing(scope);
	unsigned attached = 0;
	unsigned driven = 0;
	unsigned undriven = 0;

	for (const struct gp_pci_device *nic = nics; nic < nics + node->machine.nic_count; nic++) {
		attached += is_efa(nic);
		driven += is_efa(nic) && gp_ports_have_function(&node->ports, nic->address);
		undriven += lacks_driver(node, nic);
	}
	/* A name that has gone with its driver no longer tells which adapter it was. */
	if (undriven <= gp_out_of_service_count(node, GP_PART_RAIL, GP_PART_ABSENT))
		undriven = 0;
	for (const struct gp_pci_device *nic = nics; nic < nics + node->machine.nic_count; nic++) {
		if (undriven && lacks_driver(node, nic) && !gp_port_facts(facts)->unreadable)
			gp_found(findings, &no_driver[untold], gp_pci_name(nic->address).text,
				 "the EFA adapter has no RDMA device, so NCCL cannot use it");
	}
	if (attached == 0)
		gp_found(findings, &none_attached[untold], GP_WHOLE_NODE,
			 "no EFA adapter is attached, so NCCL will use sockets");
	else if (gp_port_facts(facts)->unreadable)
		gp_found(findings, &gp_unreadable, GP_WHOLE_NODE,
			 "the RDMA devices cannot be read");
	else if (!undriven)
		gp_found(findings, &gp_fine, GP_WHOLE_NODE, "the driver serves all %u adapters",
			 driven);
}

static void judge_variables(const struct gp_scope *scope, const struct gp_facts *facts,
			    struct gp_findings *findings)
{
	struct gp_nccl_job job;

	gp_nccl_job_judge(scope, facts, &job);
	for (enum gp_nccl_variable i = 0; i < GP_NCCL_VARIABLE_COUNT; i++) {
		if (gp_is_efa_variable(scope, i))
			gp_find_harm(scope, &job, i, findings);
	}
	for (size_t i = 0; i < GP_LENGTH(rules); i++) {
		const char *const value = gp_scope_chosen(scope, rules[i].variable);

		if (value)
			gp_found(findings, &harmful_setting, rules[i].variable,
				 "it is '%.64s', and %s", value, rules[i].harm);
	}
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	if (scope->node->profile.link_layer != GP_LINK_EFA) {
		gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "the profile has no EFA");
		return;
	}
	judge_devices(scope, facts, findings);
	judge_variables(scope, facts, findings);
}

const struct gp_check gp_efa_check = {
	.id = "efa",
	.concern = GP_MULTI_NODE,
	.readings = {GP_NCCL_READINGS},
	.judge = judge,
};
