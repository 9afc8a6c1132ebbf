#include "common/health/read/counters.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/health/read/files.h"
#include "common/os/cache.h"

#define RECORD "earlier_counters"

/*
 * A bit error rate of 1e-12 gives 1,440 errors an hour at 400 Gb/s. Timeouts and drops also come
 * from congestion and from peers that die, so they never fail a node.
 */
const struct gp_counter gp_counters[GP_COUNTER_COUNT] = {
	[GP_LINK_DOWNED] = {"counters", "link_downed", UINT8_MAX, 10, 1, 3},
	{"counters", "link_error_recovery", UINT8_MAX, 100, 10, 0},
	{"counters", "symbol_error", UINT16_MAX, 1000, 120, 1440},
	{"counters", "port_rcv_errors", UINT16_MAX, 1000, 120, 0},
	{"counters", "local_link_integrity_errors", 15, 10, 1, 3},
	{"counters", "excessive_buffer_overrun_errors", 15, 10, 1, 3},
	{"hw_counters", "local_ack_timeout_err", 0, 0, 3600, 0},
	/* EFA's */
	{"hw_counters", "rx_drops", 0, 0, 3600, 0},
	{"hw_counters", "retrans_timeout_events", 0, 0, 3600, 0},
	{"hw_counters", "unresponsive_remote_events", 0, 0, 3600, 0},
	{"../../hw_counters", "no_completion_cmds", 0, 10, 1, 3},
};

/* The newer sample comes first. */
struct history {
	struct kept_sample {
		uint64_t taken_s; /* since boot */
		unsigned count;
		struct {
			uint64_t port;
			struct gp_counts counts;
		} rails[GP_MAX_PORTS];
	} samples[GP_SAMPLE_COUNT];
};

static uint64_t identify(const struct gp_port *port)
{
	return gp_hash_string(port->pci.address << 16 | port->number, port->device);
}

void gp_counters_read(const struct gp_root *port_folder, struct gp_port_counters *counters)
{
	counters->has_folder = gp_root_access(port_folder, F_OK, "counters") ||
			       gp_root_access(port_folder, F_OK, "hw_counters");
	for (unsigned i = 0; i < GP_COUNTER_COUNT; i++) {
		struct gpupod_error ignored;
		char text[32];
		const bool read = gp_root_read(port_folder, text, sizeof(text), "%s/%s",
					       gp_counters[i].folder, gp_counters[i].name);

		if (!read && errno == ENOENT)
			continue;
		if (read && gp_parse_number(gp_trimmed(text), 0, INT64_MAX,
					    &counters->now.values[i], &ignored))
			counters->now.known |= gp_bit(i);
		else
			counters->unreadable |= gp_bit(i);
	}
}

static void recall(const struct history *history, uint64_t now_s, const struct gp_port *port,
		   struct gp_port_counters *counters)
{
	for (unsigned i = 0; i < GP_SAMPLE_COUNT; i++) {
		const struct kept_sample *const sample = &history->samples[i];

		for (unsigned j = 0; j < sample->count; j++) {
			if (sample->rails[j].port == identify(port))
				counters->earlier[i] =
					(struct gp_sample){(unsigned)(now_s - sample->taken_s),
							   sample->rails[j].counts};
		}
	}
}

/* A rail that has come up since the newer sample joins it. Returns whether anything changed. */
static bool remember(struct history *history, uint64_t now_s, const struct gp_ports *ports,
		     const struct gp_port_counters counters[])
{
	struct kept_sample *const newer = history->samples;
	const bool renews = newer->count == 0 || now_s - newer->taken_s >= GP_SAMPLE_PERIOD_S;
	bool changed = false;

	if (renews) {
		history->samples[1] = *newer;
		newer->taken_s = now_s;
		newer->count = 0;
	}
	for (unsigned i = 0; i < ports->count && newer->count < GP_MAX_PORTS; i++) {
		if (!counters[i].now.known || (!renews && counters[i].earlier[0].counts.known))
			continue;
		newer->rails[newer->count].port = identify(&ports->items[i]);
		newer->rails[newer->count++].counts = counters[i].now;
		changed = true;
	}
	return changed;
}

static void exchange_with_cache(const struct gp_node *node, struct gp_port_counters counters[])
{
	struct gp_cache_entry entry = {
		.name = "counters", .size = sizeof(struct history), .readable_by_users = true};
	struct history *const history = malloc(sizeof(*history));

	if (!history)
		return;
	for (unsigned i = 0; i < GP_COUNTER_COUNT; i++)
		entry.key = gp_hash_string(entry.key, gp_counters[i].name);
	if (!gp_cache_load(&node->root, &entry, history))
		memset(history, 0, sizeof(*history));

	const uint64_t now_s = gp_uptime_s();
	for (unsigned i = 0; i < node->ports.count; i++)
		recall(history, now_s, &node->ports.items[i], &counters[i]);
	if (remember(history, now_s, &node->ports, counters))
		gp_cache_store(&node->root, &entry, history);
	free(history);
}

static const char *const sample_names[GP_SAMPLE_COUNT] = {"newer", "older"};

static struct gp_sample replay_sample(const struct json_object *record)
{
	struct gp_sample sample = {0};

	if (!gp_json_number(record, "age_s", INT32_MAX, &sample.age_s))
		return sample;
	for (unsigned i = 0; i < GP_COUNTER_COUNT; i++) {
		const struct json_object *const value =
			gp_json_member(record, gp_counters[i].name, json_type_int);

		sample.counts.values[i] = (uint64_t)json_object_get_int64(value);
		sample.counts.known |= value ? gp_bit(i) : 0;
	}
	return sample;
}

static void replay(const struct gp_node *node, struct gp_port_counters counters[])
{
	struct json_object *const recording = gp_recording_load(node);

	for (unsigned i = 0; i < node->ports.count; i++) {
		const struct json_object *const record =
			gp_json_member(gp_recording_port(recording, &node->ports.items[i]), RECORD,
				       json_type_object);

		for (unsigned j = 0; j < GP_SAMPLE_COUNT; j++)
			counters[i].earlier[j] = replay_sample(
				gp_json_member(record, sample_names[j], json_type_object));
	}
	json_object_put(recording);
}

static void read_counters(const struct gp_scope *scope, void *result)
{
	struct gp_port_counters *const counters = result;
	const struct gp_node *const node = scope->node;

	gp_for_each_rail (i, scope) {
		const struct gp_port *const port = &node->ports.items[i];
		struct gp_root folder;

		if (port->state == GP_PORT_DOWN)
			continue;
		if (gp_root_descend(&node->root, &folder, GP_PORT_FOLDER, port->device,
				    port->number)) {
			gp_counters_read(&folder, &counters[i]);
			gp_root_close(&folder);
		} else if (errno != ENOENT) {
			counters[i].unreadable = gp_mask_below(GP_COUNTER_COUNT);
		}
	}
	if (node->source == GP_NODE_LIVE)
		exchange_with_cache(node, counters);
	else
		replay(node, counters);
}

static void record_sample(struct gp_capture *capture, const struct gp_port *port, const char *name,
			  const struct gp_sample *sample)
{
	struct json_object *const record = gp_record_object(
		capture, gp_record_object(capture, gp_record_port(capture, port), RECORD), name);

	gp_record(capture, record, "age_s", json_object_new_int64(sample->age_s));
	gp_for_each_bit (i, sample->counts.known)
		gp_record(capture, record, gp_counters[i].name,
			  json_object_new_int64((int64_t)sample->counts.values[i]));
}

/* The files are written from what was read, since the counters may have moved on. */
static void capture_port(struct gp_capture *capture, const struct gp_port *port,
			 const struct gp_port_counters *counters)
{
	char path[256];

	snprintf(path, sizeof(path), GP_PORT_FOLDER "counters", port->device, port->number);
	if (counters->has_folder)
		gp_folder_mkdir(capture->folder, path);
	gp_for_each_bit (i, counters->now.known | counters->unreadable) {
		snprintf(path, sizeof(path), GP_PORT_FOLDER "%s/%s", port->device, port->number,
			 gp_counters[i].folder, gp_counters[i].name);
		if (counters->now.known & gp_bit(i))
			gp_folder_print(capture->folder, path, "%ju\n",
					(uintmax_t)counters->now.values[i]);
		else
			gp_folder_bytes(capture->folder, path, "", 0);
	}
	for (unsigned i = 0; i < GP_SAMPLE_COUNT; i++) {
		if (counters->earlier[i].counts.known)
			record_sample(capture, port, sample_names[i], &counters->earlier[i]);
	}
}

static void capture_counters(const void *result, struct gp_capture *capture)
{
	const struct gp_port_counters *const counters = result;

	for (unsigned i = 0; i < capture->node->ports.count; i++)
		capture_port(capture, &capture->node->ports.items[i], &counters[i]);
}

static bool is_worth_reading(const struct gp_scope *scope)
{
	return !scope->at_launch && gp_scope_has_rdma(scope);
}

const struct gp_reading gp_counters_reading = {
	.what = "a rail's counters",
	.size = sizeof(struct gp_port_counters[GP_MAX_PORTS]),
	.read = read_counters,
	.is_needed = is_worth_reading,
	.capture = capture_counters,
};
