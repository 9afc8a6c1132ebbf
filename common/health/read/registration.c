#include "common/health/read/registration.h"

#include "common/health/read/files.h"
#include "common/health/read/verbs.h"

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
	const struct gp_registration_facts *const gdr = result;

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
	struct gp_registration_facts *const gdr = result;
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

static bool spans_nodes(const struct gp_scope *scope)
{
	return scope->multi_node;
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

const struct gp_reading gp_registration_reading = {
	.what = "NVIDIA's driver or the rails'",
	.size = sizeof(struct gp_registration_facts),
	.read = read_registration,
	.is_needed = spans_nodes,
	.limit_ms = GP_VERBS_READING_LIMIT_MS,
	.patterns = patterns,
	.capture = record_dmabuf,
};
