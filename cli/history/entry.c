#include "cli/history/entry.h"

#include <json_visit.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "cli/history/memory.h"
#include "common/health/json.h"

#define FORMAT 1
#define MOST_SECONDS 1e9

static const char *text_of(const json_object *object, const char *name)
{
	return gp_intern(json_object_get_string(gp_json_member(object, name, json_type_string)));
}

static double amount(const json_object *value)
{
	const double number = json_object_get_double(value);

	return number > 0 && number <= (double)UINT64_MAX ? number : 0;
}

/* Adds the two members to `sum`, if both are there. */
static bool add_traffic(const json_object *link, const char *sent_name, const char *received_name,
			double unit, struct gp_traffic *sum)
{
	const json_object *const sent = json_object_object_get(link, sent_name);
	const json_object *const received = json_object_object_get(link, received_name);

	if (!sent || !received)
		return false;
	sum->sent += unit * amount(sent);
	sum->received += unit * amount(received);
	return true;
}

static size_t length_of(const json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

static bool read_time(const json_object *line, const char *name, double *seconds)
{
	const char *const text =
		json_object_get_string(gp_json_member(line, name, json_type_string));
	struct tm parts = {0};
	const char *const rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) : NULL;

	if (!rest)
		return false;

	const double fraction = *rest == '.' ? strtod(rest, NULL) : 0;
	*seconds = (double)timegm(&parts) + fraction;
	return fraction < 1;
}

static void read_findings(const json_object *findings, struct gp_entry *entry)
{
	entry->finding_count = length_of(findings);
	entry->findings = gp_lasting(entry->finding_count, sizeof(*entry->findings));
	for (size_t i = 0; i < entry->finding_count; i++) {
		const json_object *const item = json_object_array_get_idx(findings, i);

		entry->findings[i] = (struct gp_finding_entry){
			text_of(item, "when"), text_of(item, "id"), text_of(item, "subject"),
			text_of(item, "status"), text_of(item, "detail")};
	}
}

static void read_variables(const json_object *variables, struct gp_entry *entry)
{
	json_object_iter member;

	if (!variables)
		return;
	entry->variables =
		gp_lasting((size_t)json_object_object_length(variables), sizeof(*entry->variables));
	json_object_object_foreachC (variables, member) {
		entry->variables[entry->variable_count++] = (struct gp_variable_entry){
			gp_intern(member.key), text_of(member.val, "value"),
			text_of(member.val, "origin")};
	}
}

static void read_rises(const json_object *devices, struct gp_rises *rises)
{
	for (size_t i = 0; i < length_of(devices); i++) {
		const json_object *const device = json_object_array_get_idx(devices, i);
		const json_object *const counters =
			gp_json_member(device, "counters", json_type_object);
		json_object_iter member;

		if (!counters)
			continue;
		json_object_object_foreachC (counters, member) {
			GP_APPEND(rises, text_of(device, "name"), gp_intern(member.key),
				  amount(member.val));
		}
	}
}

static void read_rails(const json_object *rails, struct gp_entry *entry)
{
	entry->rail_count = length_of(rails);
	entry->rails = gp_lasting(entry->rail_count, sizeof(*entry->rails));
	for (size_t i = 0; i < entry->rail_count; i++) {
		const json_object *const item = json_object_array_get_idx(rails, i);
		struct gp_rail_entry *const rail = &entry->rails[i];
		struct gp_traffic *const traffic = &rail->traffic;
		const bool has_bytes = add_traffic(item, "sent", "received", 1, traffic);
		const bool has_packets =
			!has_bytes && add_traffic(item, "sent_packets", "received_packets",
						  GP_PACKET_BYTES, traffic);

		rail->name = text_of(item, "name");
		rail->is_counted = has_bytes || has_packets;
		entry->counts_packets |= has_packets;
		entry->counted_rails += rail->is_counted;
		entry->rail_bytes += gp_both_ways(*traffic);
		entry->counts_tcp |=
			add_traffic(item, "netdev_sent", "netdev_received", 1, &entry->netdevs);
	}
	read_rises(rails, &entry->rail_rises);
}

static void read_front_end(const json_object *links, struct gp_entry *entry)
{
	for (size_t i = 0; i < length_of(links); i++) {
		const json_object *const link = json_object_array_get_idx(links, i);

		entry->counts_tcp |= add_traffic(link, "sent", "received", 1, &entry->front_end);
	}
}

/* json-c takes numbers that JSON does not have, such as NaN and "1.", and prints them as given. */
static int normalise_number(json_object *value, int flags, json_object *parent, const char *key,
			    size_t *index, void *context)
{
	(void)flags, (void)parent, (void)key, (void)index, (void)context;
	if (!json_object_is_type(value, json_type_double))
		return JSON_C_VISIT_RETURN_CONTINUE;
	json_object_set_serializer(value, json_object_double_to_json_string, (char *)"%.15g", NULL);
	return isfinite(json_object_get_double(value)) ? JSON_C_VISIT_RETURN_CONTINUE
						       : JSON_C_VISIT_RETURN_ERROR;
}

static enum gp_line_kind read_line(json_object *line, const struct gp_query *query,
				   struct gp_entry *entry)
{
	unsigned format = 0;

	if (gp_json_number(line, "format", UINT32_MAX, &format) && format > FORMAT)
		return GP_LINE_LATER;
	*entry = (struct gp_entry){
		.array = text_of(line, "array"),
		.step = text_of(line, "step"),
		.node = text_of(line, "node"),
		.user = text_of(line, "user"),
		.profile = text_of(line, "profile"),
		.task_count = length_of(gp_json_member(line, "tasks", json_type_array)),
		.seconds = amount(json_object_object_get(line, "seconds")),
	};
	if (format != FORMAT || !gp_json_number(line, "job", UINT32_MAX, &entry->job) ||
	    !*entry->step || !*entry->node || !read_time(line, "start", &entry->start) ||
	    entry->seconds > MOST_SECONDS || json_c_visit(line, 0, normalise_number, NULL) < 0)
		return GP_LINE_TORN;
	if (!gp_query_wants_job(query, entry->job, gp_trimmed(entry->array)) ||
	    !gp_query_wants_step(query, gp_trimmed(entry->step)))
		return GP_LINE_OTHER;
	gp_json_number(line, "uid", UINT32_MAX, &entry->uid);
	entry->has_started = gp_json_number(line, "exit_code", UINT32_MAX, &entry->exit_code);
	gp_json_number(line, "signal", UINT32_MAX, &entry->signal);
	read_findings(gp_json_member(line, "findings", json_type_array), entry);
	read_variables(gp_json_member(line, "variables", json_type_object), entry);
	read_rails(gp_json_member(line, "rails", json_type_array), entry);
	read_front_end(gp_json_member(line, "front_end", json_type_array), entry);
	read_rises(gp_json_member(line, "gpus", json_type_array), &entry->gpu_rises);
	return GP_LINE_WANTED;
}

enum gp_line_kind gp_entry_parse(struct gp_span line, const struct gp_query *query, bool keeps_json,
				 struct gp_entry *entry)
{
	json_tokener *const tokener = gp_needed(json_tokener_new());

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);

	json_object *const object = json_tokener_parse_ex(tokener, line.start, (int)line.length);
	const enum gp_line_kind kind = json_tokener_get_parse_end(tokener) == line.length
					       ? read_line(object, query, entry)
					       : GP_LINE_TORN;

	if (kind == GP_LINE_WANTED && keeps_json)
		entry->json = gp_intern(
			json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(object);
	json_tokener_free(tokener);
	return kind;
}

bool gp_entry_is_shell(const struct gp_entry *entry)
{
	return strcmp(entry->step, "batch") == 0 || strcmp(entry->step, "interactive") == 0;
}
