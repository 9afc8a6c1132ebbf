#include "common/health/recording.h"

#include <stdio.h>
#include <string.h>

#include "common/health/json.h"

static bool get_number(const struct json_object *object, const char *name, unsigned most,
		       unsigned *number)
{
	const struct json_object *const value = gp_json_member(object, name, json_type_int);
	const int64_t wide = json_object_get_int64(value);

	if (!value || wide < 0 || wide > most)
		return false;
	*number = (unsigned)wide;
	return true;
}

/* Returns the file, for json_object_put(), or NULL. `format` is 0 if it does not say. */
static struct json_object *load(const struct gp_node *node, unsigned *format)
{
	struct gpupod_error ignored;
	struct json_object *const file = gp_json_read(node->root.fd, GP_RECORDING_FILE, &ignored);

	*format = 0;
	if (get_number(file, "format", INT32_MAX, format) && *format == GP_RECORDING_FORMAT)
		return file;
	json_object_put(file);
	return NULL;
}

bool gp_recording_is_supported(const struct gp_node *node, struct gpupod_error *error)
{
	unsigned format;

	json_object_put(load(node, &format));
	return format <= GP_RECORDING_FORMAT ||
	       gp_fail(error, "the capture has format %u, and needs a later gpupod than %s", format,
		       PACKAGE_VERSION);
}

static void replay_gpu(const struct json_object *record, struct gp_nvml_gpu *gpu)
{
	static const char *const states[] = {GP_FABRIC_WORDS, NULL};
	const char *const state =
		json_object_get_string(gp_json_member(record, "fabric", json_type_string));
	struct gpupod_error ignored;
	unsigned index;
	unsigned links = 0;
	unsigned links_up = 0;

	gpu->lost = gp_json_flag(record, "lost");
	gpu->mig = gp_json_flag(record, "mig");
	gpu->links_known = get_number(record, "links", UINT8_MAX, &links) &&
			   get_number(record, "links_up", links, &links_up);
	gpu->links = (uint8_t)links;
	gpu->links_up = (uint8_t)links_up;
	if (state && gp_parse_keyword(state, states, &index, &ignored))
		gpu->fabric = (enum gp_fabric_state)index;
}

void gp_recording_replay_nvml(const struct gp_node *node, struct gp_nvml_facts *nvml)
{
	unsigned format;
	struct json_object *const file = load(node, &format);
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

/* The table has a digit for each DSCP value. */
static struct gp_dcb replay_dcb(const struct json_object *record)
{
	const char *const table =
		json_object_get_string(gp_json_member(record, "dscp_priorities", json_type_string));
	struct gp_dcb dcb = {.answered = true, .trusts_dscp = table != NULL};
	unsigned mask;

	if (!get_number(record, "pfc_mask", UINT8_MAX, &mask) ||
	    (table && strspn(table, "01234567") != GP_DSCP_COUNT))
		return (struct gp_dcb){0};
	dcb.pfc = (uint8_t)mask;
	for (unsigned dscp = 0; table && dscp < GP_DSCP_COUNT; dscp++)
		dcb.priorities[dscp] = (uint8_t)(table[dscp] - '0');
	return dcb;
}

void gp_recording_replay_ports(const struct gp_node *node, struct gp_port_facts ports[])
{
	unsigned format;
	struct json_object *const file = load(node, &format);
	const struct json_object *const records = gp_json_member(file, "ports", json_type_object);

	for (unsigned i = 0; i < node->ports.count; i++) {
		const struct gp_port *const port = &node->ports.items[i];
		char name[sizeof(port->device) + 16];

		snprintf(name, sizeof(name), "%s:%u", port->device, port->number);
		const struct json_object *const record =
			gp_json_member(records, name, json_type_object);
		get_number(record, "verbs_mtu", UINT16_MAX, &ports[i].verbs_mtu);
		ports[i].dcb = replay_dcb(record);
	}
	json_object_put(file);
}

enum gp_answer gp_recording_replay_dmabuf(const struct gp_node *node)
{
	unsigned format;
	struct json_object *const file = load(node, &format);
	const struct json_object *const record = gp_json_member(file, "dmabuf", json_type_boolean);
	const enum gp_answer answer =
		record ? gp_answer_of(json_object_get_boolean(record)) : GP_UNKNOWN;

	json_object_put(file);
	return answer;
}
