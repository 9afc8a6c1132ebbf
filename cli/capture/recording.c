#include "common/health/recording.h"

#include "cli/capture/facts.h"
#include "cli/report.h"

static void add_gpu(json_object *record, const struct gp_nvml_gpu *gpu)
{
	static const char *const states[] = {GP_FABRIC_WORDS};

	gp_report_flag(record, "lost", gpu->lost);
	gp_report_flag(record, "mig", gpu->mig);
	gp_report_string(record, "fabric", states[gpu->fabric]);
	if (gpu->links_known) {
		gp_report_number(record, "links", gpu->links);
		gp_report_number(record, "links_up", gpu->links_up);
	}
}

static void add_nvml(json_object *record, const struct gp_machine *machine,
		     const struct gp_nvml_facts *nvml)
{
	gp_report_flag(record, "hung", nvml->hung);
	gp_report_string(record, "problem", nvml->problem);

	json_object *const gpus = gp_report_object(record, "gpus");
	for (unsigned i = 0; i < machine->gpu_count; i++)
		add_gpu(gp_report_object(gpus, gp_pci_name(machine->gpus[i].pci.address).text),
			&nvml->gpus[i]);
}

static void add_port(json_object *records, const struct gp_port *port,
		     const struct gp_port_facts *facts)
{
	struct gp_text text = {0};

	gp_port_describe(port, &text);
	json_object *const record = gp_report_object(records, gp_text_string(&text));
	gp_text_free(&text);

	if (facts->verbs_mtu)
		gp_report_number(record, "verbs_mtu", facts->verbs_mtu);
	if (facts->dcb.answered)
		gp_report_number(record, "pfc_mask", facts->dcb.pfc);
	if (!facts->dcb.trusts_dscp)
		return;
	for (unsigned dscp = 0; dscp < GP_DSCP_COUNT; dscp++)
		gp_text_add(&text, "%u", facts->dcb.priorities[dscp]);
	gp_report_text(record, "dscp_priorities", &text);
}

void gp_capture_recording(const struct gp_node *node, const struct gp_facts *facts,
			  struct gp_folder *folder)
{
	json_object *const file = gp_report_new();

	gp_report_number(file, "format", GP_RECORDING_FORMAT);
	gp_report_string(file, "written_by", PACKAGE_STRING);
	gp_report_string(file, "profile", node->profile.name);
	if (facts->gdr.dmabuf != GP_UNKNOWN)
		gp_report_flag(file, "dmabuf", facts->gdr.dmabuf == GP_YES);
	add_nvml(gp_report_object(file, "nvml"), &node->machine, &facts->nvml);

	json_object *const ports = gp_report_object(file, "ports");
	for (unsigned i = 0; i < node->ports.count; i++) {
		if (node->ports.items[i].link_layer == GP_LINK_ROCE)
			add_port(ports, &node->ports.items[i], &facts->ports[i]);
	}
	gp_folder_print(folder, GP_RECORDING_FILE, "%s\n", gp_report_json(file));
	json_object_put(file);
}
