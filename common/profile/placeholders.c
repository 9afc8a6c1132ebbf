#include "common/profile/placeholders.h"

#include <string.h>

enum kind {
	RAILS,
	FRONT_END,
	LIBRARY_DIR,
	NCCL_TOPOLOGY,
	JOB_ID,
	ONE_RAIL,
};

struct placeholder {
	enum kind kind;
	uint64_t rail; /* from 1 */
	const char *end;
};

/* `start` is at "${". */
static bool read_placeholder(const char *start, struct placeholder *found)
{
	static const char *const names[] = {"rails", "front_end", "library_dir", "nccl_topology",
					    "job_id"};
	const struct gp_span name = {start + 2, strcspn(start + 2, "}")};
	const size_t stem = strlen("rail");
	struct gpupod_error ignored;

	if (name.start[name.length] != '}')
		return false;
	found->end = name.start + name.length + 1;
	for (found->kind = RAILS; found->kind < ONE_RAIL; found->kind++) {
		if (gp_span_equals_ignoring_case(name, names[found->kind]))
			return true;
	}
	return strncasecmp(name.start, "rail", stem) == 0 &&
	       gp_parse_number((struct gp_span){name.start + stem, name.length - stem}, 1,
			       GP_MAX_PORTS, &found->rail, &ignored);
}

bool gp_placeholders_check(const char *pattern, struct gpupod_error *error)
{
	struct placeholder found;

	for (const char *at = strstr(pattern, "${"); at; at = strstr(found.end, "${")) {
		if (!read_placeholder(at, &found))
			return gp_fail(
				error,
				"'%.32s' is none of ${rails}, ${rail1} and so on, "
				"${front_end}, ${library_dir}, ${nccl_topology} and ${job_id}",
				at);
	}
	return true;
}

/* The active rails, or else the one with that number. */
static bool add_rails(const struct gp_ports *ports, uint64_t only, struct gp_text *result)
{
	unsigned number = 0;
	unsigned added = 0;

	for (unsigned i = 0; i < ports->count; i++) {
		const struct gp_port *const port = &ports->items[i];

		if (port->role == GP_PORT_UNUSED)
			continue;
		number++;
		if (only ? number == only
			 : port->role == GP_PORT_RAIL && port->state == GP_PORT_ACTIVE)
			gp_text_add(result, "%s%s", added++ ? "," : "", port->device);
	}
	return added > 0;
}

/* The one with the default route, or else the first. */
static const char *front_end(const struct gp_ports *ports)
{
	const char *first = NULL;

	for (unsigned i = 0; i < ports->count; i++) {
		const struct gp_port *const port = &ports->items[i];

		if (port->role != GP_PORT_UNUSED || port->state != GP_PORT_ACTIVE || !*port->netdev)
			continue;
		if (port->is_front_end)
			return port->netdev;
		first = first ? first : port->netdev;
	}
	return first;
}

static bool add_string(const char *value, struct gp_text *result)
{
	if (value)
		gp_text_append(result, value, strlen(value));
	return value != NULL;
}

static bool add_value(const struct placeholder *placeholder, const struct gp_placeholders *values,
		      struct gp_text *result)
{
	switch (placeholder->kind) {
	case RAILS:
		return values->ports && add_rails(values->ports, 0, result);
	case ONE_RAIL:
		return values->ports && add_rails(values->ports, placeholder->rail, result);
	case FRONT_END:
		return values->ports && add_string(front_end(values->ports), result);
	case LIBRARY_DIR:
		return add_string(values->library_dir, result);
	case NCCL_TOPOLOGY:
		return add_string(values->nccl_topology, result);
	case JOB_ID:
		return add_string(values->job_id, result);
	}
	return false;
}

bool gp_placeholders_fill(const char *pattern, const struct gp_placeholders *values,
			  struct gp_text *result)
{
	struct placeholder found = {.end = pattern};

	for (const char *at = strstr(pattern, "${"); at; at = strstr(found.end, "${")) {
		gp_text_append(result, found.end, (size_t)(at - found.end));
		if (!read_placeholder(at, &found) || !add_value(&found, values, result))
			return false;
	}
	return add_string(found.end, result);
}
