/* Why a rail is not active, and how GPU memory can be registered with the rails. */
#include <string.h>

#include "common/health/read/probes.h"
#include "common/health/read/read.h"
#include "common/health/recording.h"

/* The files that NCCL looks for. */
static const char *const peer_memory_files[] = {
	"sys/module/nvidia_peermem/version",
	"sys/kernel/mm/memory_peers/nv_mem/version",
	"sys/kernel/mm/memory_peers/nv_mem_nc/version",
};

/* Adds the word from a file that reads like "1: DOWN". */
static void add_state(const struct gp_root *root, const struct gp_port *port, const char *file,
		      struct gp_text *words)
{
	char text[40];

	if (!gp_root_read(root, text, sizeof(text), GP_PORT_FOLDER "%s", port->device, port->number,
			  file))
		return;

	const char *const colon = strchr(text, ':');
	if (colon) {
		gp_text_separate(words, ", ");
		gp_text_add(words, "%.*s", GP_SPAN(gp_trimmed(colon + 1)));
	}
}

void gp_read_port_states(const struct gp_scope *scope, struct gp_facts *facts)
{
	const struct gp_node *const node = scope->node;
	struct gp_listing devices;

	if (node->ports.count == 0) {
		facts->ports_unreadable =
			gp_root_list(&node->root, &devices, "sys/class/infiniband")
				? devices.count > 0
				: errno != ENOENT;
		gp_listing_free(&devices);
	}
	for (unsigned i = 0; i < node->ports.count; i++) {
		const struct gp_port *const port = &node->ports.items[i];
		struct gp_text words = {0};

		if (port->state != GP_PORT_DOWN)
			continue;
		add_state(&node->root, port, "state", &words);
		add_state(&node->root, port, "phys_state", &words);
		gp_copy_string(facts->ports[i].state, sizeof(facts->ports[i].state),
			       gp_text_string(&words));
		gp_text_free(&words);
	}
}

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

/* Rails share a driver, so the node's first speaks for all, whichever GPUs a step holds. */
void gp_read_gdr(const struct gp_scope *scope, struct gp_facts *facts)
{
	const struct gp_node *const node = scope->node;
	const struct gp_scope whole = gp_scope_whole_node(scope->config, node, NULL);
	const struct gp_port *const rail = gp_scope_first_rail(&whole);
	struct gp_gdr_facts *const gdr = &facts->gdr;

	if (!gp_scope_has_rdma(&whole))
		return;
	gdr->peer_memory = read_peer_memory(&node->root, rail);
	if (gdr->peer_memory == GP_YES)
		return;
	gdr->open_driver = read_open_driver(&node->root);
	gdr->dmabuf = node->source == GP_NODE_LIVE ? gp_probe_dmabuf(&node->root, rail)
						   : gp_recording_replay_dmabuf(node);
}
