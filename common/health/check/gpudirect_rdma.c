/* gpudirect-rdma: whether the rails can reach the GPUs' memory. */
#include "common/health/check.h"
#include "common/health/missing_rails.h"
#include "common/health/read/files.h"
#include "common/health/read/pcie.h"
#include "common/health/read/verbs.h"

#define LOAD_MODULE "`modprobe nvidia-peermem`"

static const struct gp_cause no_registration = GP_TOLD(FAIL, LOAD_MODULE);
static const struct gp_cause no_efa_registration = GP_TOLD(FAIL, "`modprobe efa_nv_peermem`");
static const struct gp_cause unproven_dmabuf = GP_TOLD(UNKNOWN, LOAD_MODULE);
static const struct gp_cause dmabuf_disabled =
	GP_TOLD(FAIL, "unset NCCL_DMABUF_ENABLE, or " LOAD_MODULE);
static const struct gp_cause far_rail =
	GP_TOLD(WARN, "put an adapter on the GPU's PCIe switch, set NCCL_TOPO_FILE in a virtual "
		      "machine, or allow the distance with NCCL_NET_GDR_LEVEL");

struct registration {
	enum gp_answer peer_memory;
	enum gp_answer open_driver; /* this and the next are read only without peer memory */
	enum gp_answer dmabuf;
};

/* The files that NCCL looks for. */
static const char *const peer_memory_files[] = {
	"sys/module/nvidia_peermem/version",
	"sys/kernel/mm/memory_peers/nv_mem/version",
	"sys/kernel/mm/memory_peers/nv_mem_nc/version",
};

static enum gp_answer read_peer_memory(const struct gp_root *root, const struct gp_port *rail)
{
	enum gp_answer found = GP_NO;
	char provider[64];

	if (rail->link_layer == GP_LINK_EFA) {
		if (gp_root_read(root, provider, sizeof(provider), GP_PCI_FILE,
				 gp_pci_name(rail->pci.address).text, "p2p") &&
		    strstr(provider, "NVIDIA"))
			return GP_YES;
		return gp_read_version(root, "sys/module/efa_nv_peermem/version");
	}
	for (size_t i = 0; i < GP_LENGTH(peer_memory_files) && found != GP_YES; i++) {
		const enum gp_answer answer = gp_read_version(root, peer_memory_files[i]);

		if (answer != GP_NO)
			found = answer;
	}
	return found;
}

/* "NVIDIA UNIX Open Kernel Module for x86_64", or "NVIDIA UNIX x86_64 Kernel Module". */
static enum gp_answer read_open_driver(const struct gp_root *root)
{
	char text[1024];

	if (!gp_root_read(root, text, sizeof(text), "proc/driver/nvidia/version") ||
	    !strstr(text, "Kernel Module"))
		return GP_UNKNOWN;
	return gp_answer_of(strstr(text, "Open Kernel Module") != NULL);
}

static void record_dmabuf(const void *result, struct gp_capture *capture)
{
	const struct registration *const gdr = result;

	if (gdr->dmabuf != GP_UNKNOWN)
		gp_record(capture, capture->recording, "dmabuf",
			  json_object_new_boolean(gdr->dmabuf == GP_YES));
}

static enum gp_answer replay_dmabuf(const struct gp_node *node)
{
	struct json_object *const file = gp_recording_load(node);
	const struct json_object *const record = gp_json_member(file, "dmabuf", json_type_boolean);
	const enum gp_answer answer =
		record ? gp_answer_of(json_object_get_boolean(record)) : GP_UNKNOWN;

	json_object_put(file);
	return answer;
}

/* Rails share a driver, so the node's first speaks for all, whichever GPUs a step holds. */
static void read_registration(const struct gp_scope *scope, void *result)
{
	struct registration *const gdr = result;
	const struct gp_node *const node = scope->node;
	const struct gp_scope whole = gp_scope_whole_node(scope->config, node, NULL);
	const struct gp_port *const rail = gp_scope_first_rail(&whole);

	if (!gp_scope_has_rdma(&whole))
		return;
	gdr->peer_memory = read_peer_memory(&node->root, rail);
	if (gdr->peer_memory == GP_YES)
		return;
	gdr->open_driver = read_open_driver(&node->root);
	gdr->dmabuf = node->source == GP_NODE_LIVE ? gp_verbs_has_dmabuf(node, rail)
						   : replay_dmabuf(node);
}

/* The line may end with the builder's name and host, in parentheses. */
static void keep_driver_version(const char *line, struct gp_text *kept)
{
	if (GP_MATCHES(line, "NVRM version:*"))
		gp_text_append(kept, line, strcspn(line, "("));
}

static const struct gp_capture_pattern patterns[] = {
	{GP_ANY_PCI_DEVICE "p2p", gp_keep_all},
	{"sys/kernel/mm/memory_peers/*/version", gp_keep_all},
	{"sys/module/*_peermem/version", gp_keep_all},
	{"proc/driver/nvidia/version", keep_driver_version},
	{0},
};

static const struct gp_reading registration_reading = {
	.what = "NVIDIA's driver or the rails'",
	.size = sizeof(struct registration),
	.read = read_registration,
	.limit_ms = GP_VERBS_READING_LIMIT_MS,
	.patterns = patterns,
	.capture = record_dmabuf,
};

static void judge_registration(const struct gp_scope *scope, const struct registration *gdr,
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
	       gp_pcie_facts(facts)->layout.platform ==
		       GP_PLATFORM_OTHER; /* Grace's GPUs are not on PCIe */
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

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	if (!gp_require_rails(scope, findings))
		return;
	judge_registration(scope, gp_facts_get(facts, &registration_reading), findings);
	if (!is_distance_overruled(scope, facts))
		judge_distances(scope, findings);
}

const struct gp_check gp_gpudirect_rdma_check = {
	.id = "gpudirect-rdma",
	.concern = GP_RAILS,
	.readings = {&registration_reading, &gp_pcie_reading},
	.judge = judge,
};
