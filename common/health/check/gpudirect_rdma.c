/* gpudirect-rdma: whether NCCL's traffic will go between the rails and the GPUs' memory. */
#include "common/health/check.h"
#include "common/health/missing_rails.h"
#include "common/health/nccl_paths.h"

#define LOAD_MODULE "`modprobe nvidia-peermem`"
#define LOAD_EFA_MODULE "`modprobe efa_nv_peermem`"
#define LAST_EFA_WITHOUT_DMABUF 0xefa2 /* p5en's */

static const struct gp_cause no_registration = GP_TOLD(FAIL, LOAD_MODULE);
static const struct gp_cause no_efa_registration = GP_TOLD(FAIL, LOAD_EFA_MODULE);
static const struct gp_cause unused_efa_dmabuf =
	GP_TOLD(WARN, LOAD_EFA_MODULE ", or use aws-ofi-nccl 1.20 or later");
static const struct gp_cause unproven_dmabuf = GP_TOLD(UNKNOWN, LOAD_MODULE);
static const struct gp_cause dmabuf_disabled =
	GP_TOLD(FAIL, "unset NCCL_DMABUF_ENABLE, or " LOAD_MODULE);
static const struct gp_cause bad_topology = GP_TOLD(UNKNOWN, "correct or remove the file");
static const struct gp_cause far_rail =
	GP_TOLD(WARN, "put an adapter on the GPU's PCIe switch, set NCCL_TOPO_FILE in a virtual "
		      "machine, or allow the distance with NCCL_NET_GDR_LEVEL");

static void judge_dmabuf(const struct gp_scope *scope, const struct gp_registration_facts *gdr,
			 const struct gp_nccl_job *job, struct gp_findings *findings)
{
	const struct gp_port *const rail = gp_scope_first_rail(scope);
	const bool on_efa = rail->link_layer == GP_LINK_EFA;
	const char *obstacle = NULL;

	if (gdr->open_driver == GP_NO)
		obstacle = "DMA-BUF needs NVIDIA's open kernel driver";
	else if (gdr->dmabuf == GP_NO)
		obstacle = "the rails' driver lacks DMA-BUF";

	if (obstacle)
		gp_found(findings, on_efa ? &no_efa_registration : &no_registration, GP_WHOLE_NODE,
			 "GPUDirect RDMA will not work: %s is not loaded, and %s",
			 on_efa ? "efa_nv_peermem" : "nvidia_peermem", obstacle);
	else if (job->verdict.harms[GP_NCCL_DMABUF_ENABLE].kind != GP_HARMLESS)
		gp_found(findings, &dmabuf_disabled, GP_WHOLE_NODE,
			 "GPUDirect RDMA will not work: nvidia_peermem is not loaded, and "
			 "NCCL_DMABUF_ENABLE is '%.16s'",
			 job->settings.values[GP_NCCL_DMABUF_ENABLE]);
	else if (on_efa && rail->pci.model <= LAST_EFA_WITHOUT_DMABUF)
		gp_found(findings, &unused_efa_dmabuf, GP_WHOLE_NODE,
			 "GPUDirect RDMA may not work: efa_nv_peermem is not loaded, and before "
			 "1.20 AWS's NCCL plugin leaves DMA-BUF off on this generation of EFA");
	else if (gdr->open_driver == GP_YES && gdr->dmabuf == GP_YES)
		gp_found(findings, &gp_fine, GP_WHOLE_NODE, "DMA-BUF is supported");
	else
		gp_found(findings, &unproven_dmabuf, GP_WHOLE_NODE,
			 "GPUDirect RDMA may not work: nvidia_peermem is not loaded, and support "
			 "for DMA-BUF cannot be confirmed");
}

static void judge_registration(const struct gp_scope *scope, const struct gp_facts *facts,
			       const struct gp_nccl_job *job, struct gp_findings *findings)
{
	const struct gp_registration_facts *const gdr = gp_registration_facts(facts);

	if (gdr->peer_memory == GP_YES)
		gp_found(findings, &gp_fine, GP_WHOLE_NODE, "a peer-memory module is loaded");
	else if (gdr->peer_memory == GP_NO || (gdr->open_driver == GP_YES && gdr->dmabuf == GP_YES))
		judge_dmabuf(scope, gdr, job, findings);
	else
		gp_found(findings, &gp_unreadable, GP_WHOLE_NODE,
			 "cannot tell whether a peer-memory module is loaded");
}

/* Another check then tells of the cause. */
static bool lacks_a_rail(const struct gp_scope *scope)
{
	gp_for_each_rail (i, scope) {
		if (scope->node->ports.items[i].state != GP_PORT_ACTIVE)
			return true;
	}
	return gp_rails_are_missing(scope);
}

/* A profile may say that its machine is built that way. */
static bool is_far_by_design(const struct gp_node *node)
{
	return node->profile.farthest_rail > GP_NEAR_SWITCH &&
	       node->profile.farthest_rail < GP_NEAR_ANYWHERE;
}

/* What no variable is to blame for. */
static void judge_layout(const struct gp_scope *scope, const struct gp_nccl_job *job,
			 struct gp_findings *findings)
{
	const struct gp_nccl_paths *const paths = &job->verdict.unharmed;

	if (paths->network == GP_NETWORK_EFA || !paths->can_register ||
	    is_far_by_design(scope->node) || gp_lacks_rails_on_purpose(scope->node))
		return;
	gp_for_each_bit (i, scope->gpus) {
		struct gp_text reason = {0};

		if (paths->routes[i].kind != GPUPOD_HOST_MEMORY)
			continue;
		if (lacks_a_rail(scope))
			return;
		gp_nccl_job_describe_distance(job, i, &reason);
		gp_found(findings, &far_rail, gp_gpu_subject(scope, i).text,
			 "NCCL will not use GPUDirect RDMA for the GPU: %s",
			 gp_text_string(&reason));
		gp_text_free(&reason);
	}
}

static bool is_told_elsewhere(const struct gp_scope *scope, enum gp_nccl_variable variable)
{
	return variable == GP_NCCL_IB_HCA || variable == GP_NCCL_DMABUF_ENABLE ||
	       gp_is_efa_variable(scope, variable);
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	struct gp_nccl_job job;

	gp_nccl_job_judge(scope, facts, &job);
	if (scope->multi_node && gp_require_rails(scope, findings)) {
		judge_registration(scope, facts, &job, findings);
		judge_layout(scope, &job, findings);
		if (job.layout->malformed)
			gp_found(findings, &bad_topology, "NCCL_TOPO_FILE",
				 "NCCL may fail to start on its topology file: %s",
				 job.layout->problem);
		else if (*job.layout->problem && !job.input.file)
			gp_found(findings, &gp_unreadable, "NCCL_TOPO_FILE", "%s",
				 job.layout->problem);
	}
	for (enum gp_nccl_variable i = 0; i < GP_NCCL_VARIABLE_COUNT; i++) {
		if (!is_told_elsewhere(scope, i))
			gp_find_harm(scope, &job, i, findings);
	}
}

const struct gp_check gp_gpudirect_rdma_check = {
	.id = "gpudirect-rdma",
	.concern = GP_COMMUNICATION,
	.readings = {GP_NCCL_READINGS},
	.judge = judge,
};
