#include "common/health/read/ports.h"

#include "common/health/read/files.h"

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

/* A host may have hundreds of idle functions, and each read is a question to the firmware. */
static bool is_dead(const struct gp_port *port)
{
	return port->state == GP_PORT_DOWN &&
	       (port->role == GP_PORT_RAIL || port->kind == GP_PORT_PHYSICAL);
}

static void read_states(const struct gp_scope *scope, void *result)
{
	struct gp_port_facts *const facts = result;
	const struct gp_node *const node = scope->node;
	struct gp_listing devices;

	facts->unreadable = *node->ports_stalled.message;
	if (node->ports.count == 0 && !facts->unreadable) {
		facts->unreadable = gp_root_list(&node->root, &devices, "sys/class/infiniband")
					    ? devices.count > 0
					    : errno != ENOENT;
		gp_listing_free(&devices);
	}
	for (unsigned i = 0; i < node->ports.count; i++) {
		const struct gp_port *const port = &node->ports.items[i];
		struct gp_text words = {0};

		if (!is_dead(port))
			continue;
		if (port->lacks_carrier) {
			gp_text_put(&words, "no carrier");
		} else {
			add_state(&node->root, port, "state", &words);
			add_state(&node->root, port, "phys_state", &words);
		}
		gp_copy_string(facts->states[i], sizeof(facts->states[i]), gp_text_string(&words));
		gp_text_free(&words);
	}
}

static bool has_no_port_or_a_dead_one(const struct gp_scope *scope)
{
	const struct gp_ports *const ports = &scope->node->ports;

	for (unsigned i = 0; i < ports->count; i++) {
		if (is_dead(&ports->items[i]))
			return true;
	}
	return ports->count == 0;
}

static const struct gp_capture_pattern patterns[] = {
	{GP_ANY_RDMA_DEVICE "ports/*/phys_state", gp_keep_all},
	{0},
};

const struct gp_reading gp_port_reading = {
	.what = "an RDMA port",
	.size = sizeof(struct gp_port_facts),
	.read = read_states,
	.is_needed = has_no_port_or_a_dead_one,
	.patterns = patterns,
};
