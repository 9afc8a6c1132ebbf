#include "common/health/read/nvml.h"

#include "common/health/read/nvswitch.h"

static const char *const fabric_states[] = {"unknown", "none",  "not-started", "in-progress",
					    "failed",  "ready", NULL};

static void record_gpu(struct gp_capture *capture, struct json_object *record,
		       const struct gp_nvml_gpu *gpu)
{
	gp_record(capture, record, "lost", json_object_new_boolean(gpu->lost));
	gp_record(capture, record, "mig", json_object_new_boolean(gpu->mig));
	gp_record(capture, record, "fabric", json_object_new_string(fabric_states[gpu->fabric]));
	if (gpu->links_known) {
		gp_record(capture, record, "links", json_object_new_int(gpu->links));
		gp_record(capture, record, "links_up", json_object_new_int(gpu->links_up));
	}
}

static void record(const void *result, struct gp_capture *capture)
{
	const struct gp_nvml_facts *const nvml = result;
	const struct gp_machine *const machine = &capture->node->machine;
	struct json_object *const answers = gp_record_object(capture, capture->recording, "nvml");

	gp_record(capture, answers, "hung", json_object_new_boolean(nvml->hung));
	gp_record(capture, answers, "problem", json_object_new_string(nvml->problem));

	struct json_object *const gpus = gp_record_object(capture, answers, "gpus");
	for (unsigned i = 0; i < machine->gpu_count; i++) {
		const struct gp_pci_name name = gp_pci_name(machine->gpus[i].pci.address);

		record_gpu(capture, gp_record_object(capture, gpus, name.text), &nvml->gpus[i]);
	}
}

static void replay_gpu(const struct json_object *record, struct gp_nvml_gpu *gpu)
{
	const char *const state =
		json_object_get_string(gp_json_member(record, "fabric", json_type_string));
	struct gpupod_error ignored;
	unsigned index;
	unsigned links = 0;
	unsigned links_up = 0;

	gpu->lost = gp_json_flag(record, "lost");
	gpu->mig = gp_json_flag(record, "mig");
	gpu->links_known = gp_json_number(record, "links", UINT8_MAX, &links) &&
			   gp_json_number(record, "links_up", links, &links_up);
	gpu->links = (uint8_t)links;
	gpu->links_up = (uint8_t)links_up;
	if (state && gp_parse_keyword(state, fabric_states, &index, &ignored))
		gpu->fabric = (enum gp_fabric_state)index;
}

static void replay(const struct gp_node *node, struct gp_nvml_facts *nvml)
{
	struct json_object *const file = gp_recording_load(node);
	const struct json_object *const record = gp_json_member(file, "nvml", json_type_object);
	const struct json_object *const gpus = gp_json_member(record, "gpus", json_type_object);
	const char *const problem =
		record ? json_object_get_string(gp_json_member(record, "problem", json_type_string))
		       : "the capture holds no answers from NVML";

	nvml->hung = gp_json_flag(record, "hung");
	gp_copy_string(nvml->problem, sizeof(nvml->problem), problem ? problem : "");
	for (unsigned i = 0; i < node->machine.gpu_count; i++) {
		const struct gp_pci_name name = gp_pci_name(node->machine.gpus[i].pci.address);

		replay_gpu(gp_json_member(gpus, name.text, json_type_object), &nvml->gpus[i]);
	}
	json_object_put(file);
}

static void read_nvml(const struct gp_scope *scope, void *result)
{
	const struct gp_node *const node = scope->node;

	if (!scope->gpus ||
	    (scope->at_launch && !scope->multi_gpu && gp_nvswitches_present(&node->root) != GP_YES))
		return;
	if (node->source == GP_NODE_LIVE)
		gp_nvml_ask(scope, result);
	else
		replay(node, result);
}

const struct gp_reading gp_nvml_reading = {
	.what = "NVML",
	.size = sizeof(struct gp_nvml_facts),
	.read = read_nvml,
	.limit_ms = GP_NVML_LIMIT_MS + GP_READ_LIMIT_MS,
	.capture = record,
};

const char *gp_nvml_silence(const struct gp_nvml_facts *nvml)
{
	return nvml->problem[0] ? nvml->problem : "NVML does not answer for this GPU";
}

/* From B200 on the switches are no PCI devices, and only the GPUs show that they exist. */
bool gp_has_fabric(const struct gp_scope *scope, const struct gp_facts *facts)
{
	gp_for_each_bit (i, scope->gpus) {
		if (gp_nvml_facts(facts)->gpus[i].fabric > GP_FABRIC_NONE)
			return true;
	}
	return gp_nvswitch_facts(facts)->present == GP_YES;
}
