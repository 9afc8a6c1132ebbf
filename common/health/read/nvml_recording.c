#include "common/health/read/nvml_recording.h"

#include "common/node/out_of_service.h"

#define UNSUPPORTED "unsupported"

/* Each is in the order of its enum. */
static const char *const states[] = {"usual", "slow",       "late",   "resting",
				     "hung",  "mismatched", "broken", NULL};
static const char *const faults[] = {"none",        "lost",         "not-found", "needs-reset",
				     "lacks-power", "driver-error", NULL};
static const char *const modes[] = {"unknown", "off", "on", NULL};
static const char *const fabric_states[] = {"unknown", "none",  "not-started", "in-progress",
					    "failed",  "ready", NULL};

static const char *const signal_names[GP_GPU_SIGNALS] = {
	[GP_RECOVERY_ACTION] = "recovery_action",
	[GP_REMAP_FAILED] = "remap_failed",
	[GP_REMAP_PENDING] = "remap_pending",
	[GP_UNCORRECTABLE_ECC] = "uncorrectable_ecc",
	[GP_SLOWDOWN] = "slowdown",
};

static void record_gpu(struct gp_capture *capture, struct json_object *record,
		       const struct gp_nvml_gpu *gpu)
{
	gp_record(capture, record, "lost", json_object_new_boolean(gpu->fault == GP_GPU_LOST));
	gp_record(capture, record, "fault", json_object_new_string(faults[gpu->fault]));
	gp_record(capture, record, "persistence", json_object_new_string(modes[gpu->persistent]));
	gp_record(capture, record, "mig", json_object_new_boolean(gpu->mig));
	gp_record(capture, record, "fabric", json_object_new_string(fabric_states[gpu->fabric]));
	gp_record(capture, record, "fabric_mask", json_object_new_int64(gpu->fabric_mask));
	gp_record(capture, record, "fabric_summary", json_object_new_int64(gpu->fabric_summary));
	if (gpu->links_known) {
		gp_record(capture, record, "links", json_object_new_int(gpu->links));
		gp_record(capture, record, "links_up", json_object_new_int(gpu->links_up));
	}
	for (unsigned i = 0; i < GP_GPU_SIGNALS; i++) {
		const struct gp_gpu_value value = gpu->signals[i];

		if (value.supported != GP_UNKNOWN)
			gp_record(capture, record, signal_names[i],
				  value.supported == GP_YES ? json_object_new_int64(value.number)
							    : json_object_new_string(UNSUPPORTED));
	}
}

/* A domain's UUID would identify the site, so it goes by its first GPU, counted from 1. */
static int domain_number(const struct gp_nvml_facts *nvml, unsigned gpu)
{
	const struct gp_nvlink_domain *const domain = &nvml->gpus[gpu].domain;
	int first = 0;

	while (memcmp(&nvml->gpus[first].domain, domain, sizeof(*domain)) != 0)
		first++;
	return first + 1;
}

void gp_nvml_record(const struct gp_nvml_facts *nvml, struct gp_capture *capture)
{
	const struct gp_machine *const machine = &capture->node->machine;
	struct json_object *const answers = gp_record_object(capture, capture->recording, "nvml");

	gp_record(capture, answers, "hung", json_object_new_boolean(nvml->state == GP_NVML_HUNG));
	gp_record(capture, answers, "state", json_object_new_string(states[nvml->state]));
	gp_record(capture, answers, "problem", json_object_new_string(nvml->problem));

	struct json_object *const gpus = gp_record_object(capture, answers, "gpus");
	for (unsigned i = 0; i < machine->gpu_count; i++) {
		const struct gp_pci_name name = gp_pci_name(machine->gpus[i].pci.address);
		struct json_object *const record = gp_record_object(capture, gpus, name.text);

		record_gpu(capture, record, &nvml->gpus[i]);
		if (gp_nvlink_domain_exists(&nvml->gpus[i].domain))
			gp_record(capture, record, "nvlink_domain",
				  json_object_new_int(domain_number(nvml, i)));
	}
}

static void replay_gpu(const struct json_object *record, struct gp_nvml_gpu *gpu)
{
	static const char *const unsupported[] = {"", UNSUPPORTED, NULL};
	unsigned links = 0;
	unsigned links_up = 0;
	unsigned domain = 0;

	gpu->fault = gp_json_flag(record, "lost") ? GP_GPU_LOST
						  : gp_json_keyword(record, "fault", faults);
	gpu->persistent = gp_json_keyword(record, "persistence", modes);
	gpu->mig = gp_json_flag(record, "mig");
	gpu->links_known = gp_json_number(record, "links", UINT8_MAX, &links) &&
			   gp_json_number(record, "links_up", links, &links_up);
	gpu->links = (uint8_t)links;
	gpu->links_up = (uint8_t)links_up;
	gpu->fabric = gp_json_keyword(record, "fabric", fabric_states);
	gp_json_number(record, "fabric_mask", INT32_MAX, &gpu->fabric_mask);
	gp_json_number(record, "fabric_summary", UINT8_MAX, &gpu->fabric_summary);
	if (gpu->fabric == GP_FABRIC_READY &&
	    gp_json_number(record, "nvlink_domain", UINT8_MAX, &domain))
		gpu->domain.cluster[sizeof(gpu->domain.cluster) - 1] = (uint8_t)domain;
	for (unsigned i = 0; i < GP_GPU_SIGNALS; i++) {
		struct gp_gpu_value *const value = &gpu->signals[i];

		if (gp_json_number(record, signal_names[i], INT32_MAX, &value->number))
			value->supported = GP_YES;
		else if (gp_json_keyword(record, signal_names[i], unsupported))
			value->supported = GP_NO;
	}
}

void gp_nvml_replay(const struct gp_node *node, struct gp_nvml_facts *nvml)
{
	struct json_object *const file = gp_recording_load(node);
	const struct json_object *const record = gp_json_member(file, "nvml", json_type_object);
	const struct json_object *const gpus = gp_json_member(record, "gpus", json_type_object);
	const char *const problem =
		record ? json_object_get_string(gp_json_member(record, "problem", json_type_string))
		       : "the capture holds no answers from NVML";

	nvml->state = gp_json_flag(record, "hung") ? GP_NVML_HUNG
						   : gp_json_keyword(record, "state", states);
	nvml->unreached = gp_gpus_in_service(node);
	gp_copy_string(nvml->problem, sizeof(nvml->problem), problem ? problem : "");
	gp_for_each_bit (i, gp_gpus_in_service(node)) {
		const struct gp_pci_name name = gp_pci_name(node->machine.gpus[i].pci.address);

		replay_gpu(gp_json_member(gpus, name.text, json_type_object), &nvml->gpus[i]);
	}
	json_object_put(file);
}
