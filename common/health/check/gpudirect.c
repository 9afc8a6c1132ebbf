/* gpudirect-rdma and memlock: whether the rails can reach a task's memory. */
#include <inttypes.h>

#include "common/health/check/check.h"

#define LOAD_MODULE "`modprobe nvidia-peermem`"
#define RAISE_HARD_LIMIT "set LimitMEMLOCK=infinity in slurmd's service and restart it"
#define STOP_PROPAGATION                                                                           \
	"run `ulimit -l unlimited` before srun, or set PropagateResourceLimitsExcept=MEMLOCK in "  \
	"slurm.conf"

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

static const struct gp_cause no_registration = GP_TOLD(FAIL, LOAD_MODULE);
static const struct gp_cause no_efa_registration = GP_TOLD(FAIL, "`modprobe efa_nv_peermem`");
static const struct gp_cause unproven_dmabuf = GP_TOLD(UNKNOWN, LOAD_MODULE);
static const struct gp_cause dmabuf_disabled =
	GP_TOLD(FAIL, "unset NCCL_DMABUF_ENABLE, or " LOAD_MODULE);
static const struct gp_cause far_rail =
	GP_TOLD(WARN, "put an adapter on the GPU's PCIe switch, set NCCL_TOPO_FILE in a virtual "
		      "machine, or allow the distance with NCCL_NET_GDR_LEVEL");

static const struct gp_cause low_limit = GP_TOLD(FAIL, RAISE_HARD_LIMIT);
static const struct gp_cause low_propagated_limit = GP_TOLD(FAIL, STOP_PROPAGATION);
static const struct gp_cause finite_limit =
	GP_QUIET(WARN, "`ulimit -l unlimited`; for jobs, " RAISE_HARD_LIMIT);

static void judge_registration(const struct gp_scope *scope, const struct gp_gdr_facts *gdr,
			       struct gp_findings *findings)
{
	const char *obstacle = NULL;

	if (gdr->open_driver == GP_NO)
		obstacle = "DMA-BUF needs NVIDIA's open kernel driver";
	else if (gdr->dmabuf == GP_NO)
		obstacle = "the rails' driver lacks DMA-BUF";

	const bool has_dmabuf = gdr->open_driver == GP_YES && gdr->dmabuf == GP_YES;
	const bool disabled = gp_scope_number(scope, "NCCL_DMABUF_ENABLE", 1) == 0;

	if (gdr->peer_memory == GP_YES)
		gp_found(findings, &gp_fine, GP_WHOLE_NODE, "a peer-memory module is loaded");
	else if (has_dmabuf && !disabled)
		gp_found(findings, &gp_fine, GP_WHOLE_NODE, "DMA-BUF is supported");
	else if (gdr->peer_memory == GP_UNKNOWN)
		gp_found(findings, &gp_unreadable, GP_WHOLE_NODE,
			 "cannot tell whether a peer-memory module is loaded");
	else if (obstacle && gp_scope_first_rail(scope)->link_layer == GP_LINK_EFA)
		gp_found(findings, &no_efa_registration, GP_WHOLE_NODE,
			 "GPUDirect RDMA will not work: efa_nv_peermem is not loaded, and %s",
			 obstacle);
	else if (obstacle || disabled)
		gp_found(findings, obstacle ? &no_registration : &dmabuf_disabled, GP_WHOLE_NODE,
			 "GPUDirect RDMA will not work: nvidia_peermem is not loaded, and %s",
			 obstacle ? obstacle : "NCCL_DMABUF_ENABLE is 0");
	else
		gp_found(findings, &unproven_dmabuf, GP_WHOLE_NODE,
			 "GPUDirect RDMA may not work: nvidia_peermem is not loaded, and support "
			 "for DMA-BUF cannot be confirmed");
}

/* Whether something other than sysfs tells NCCL how far it may go, or how far things are. */
static bool is_distance_overruled(const struct gp_scope *scope, const struct gp_facts *facts)
{
	return gp_scope_setting(scope, "NCCL_NET_GDR_LEVEL") ||
	       gp_scope_setting(scope, "NCCL_TOPO_FILE") ||
	       gp_scope_first_rail(scope)->link_layer == GP_LINK_EFA ||
	       facts->pcie.layout.platform == GP_PLATFORM_OTHER; /* Grace's GPUs are not on PCIe */
}

/* NULL while the GPU borrows in place of a dead rail, which rdma-port tells of. */
static const struct gp_port *nearest_rail(const struct gp_scope *scope, unsigned gpu)
{
	const struct gp_pci_device *const own = &scope->node->machine.gpus[gpu].pci;
	const struct gp_port *nearest = NULL;

	gp_for_each_rail (i, scope) {
		const struct gp_port *const port = &scope->node->ports.items[i];

		if (port->home_gpus & gp_bit(gpu) && port->state != GP_PORT_ACTIVE)
			return NULL;
		if (port->gpus & gp_bit(gpu) &&
		    (!nearest ||
		     gp_pci_nearness(own, &port->pci) < gp_pci_nearness(own, &nearest->pci)))
			nearest = port;
	}
	return nearest;
}

/* NCCL goes through host memory unless GPU and rail share a tree of switches. */
static void judge_distances(const struct gp_scope *scope, struct gp_findings *findings)
{
	const enum gp_nearness by_design = scope->node->profile.farthest_rail;
	const enum gp_nearness limit = by_design == GP_NEAR_ANYWHERE ? GP_NEAR_SWITCH : by_design;

	gp_for_each_bit (i, scope->gpus) {
		const struct gp_pci_device *const gpu = &scope->node->machine.gpus[i].pci;
		const struct gp_port *const rail = nearest_rail(scope, i);

		if (!rail || !gpu->host_bridge || !rail->pci.host_bridge ||
		    gp_pci_nearness(gpu, &rail->pci) <= limit)
			continue;
		if (gp_rails_are_missing(scope))
			return;
		gp_found(findings, &far_rail, gp_gpu_subject(scope, i).text,
			 "the GPU's rail, %s, is not on its PCIe switch, so NCCL will not use "
			 "GPUDirect RDMA between them",
			 gp_port_subject(rail).text);
	}
}

void gp_check_gpudirect_rdma(const struct gp_scope *scope, const struct gp_facts *facts,
			     struct gp_findings *findings)
{
	if (!gp_require_rails(scope, findings))
		return;
	judge_registration(scope, &facts->gdr, findings);
	if (!is_distance_overruled(scope, facts))
		judge_distances(scope, findings);
}

void gp_check_memlock(const struct gp_scope *scope, const struct gp_facts *facts,
		      struct gp_findings *findings)
{
	const struct gp_memlock_facts *const memlock = &facts->memlock;
	const char *const subject = scope->at_launch ? "task" : "process";
	const bool in_mib = memlock->bytes >= MIB && memlock->bytes % MIB == 0;
	const struct gp_cause *cause = &finite_limit;

	/* The limit of whoever runs the command is no fault of the node's. */
	if (scope->at_launch && memlock->bytes < GIB)
		cause = memlock->propagated ? &low_propagated_limit : &low_limit;
	if (!memlock->known)
		gp_found(findings, &gp_unreadable, subject, "%s",
			 scope->node->source == GP_NODE_LIVE ? "its limits cannot be read"
							     : "a capture holds no limits");
	else if (memlock->bytes == GP_UNLIMITED)
		gp_found(findings, &gp_fine, subject, "unlimited");
	else if (gp_require_rails(scope, findings))
		gp_found(findings, cause, subject,
			 "locked memory is limited to %" PRIu64 " %s%s, so RDMA may fail to "
			 "register its buffers",
			 memlock->bytes / (in_mib ? MIB : KIB), in_mib ? "MiB" : "KiB",
			 memlock->propagated ? ", as in the submitting shell" : "");
}
