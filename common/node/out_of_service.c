#include "common/node/out_of_service.h"

#include <string.h>
#include <strings.h>

const char *const gp_out_of_service_keys[] = {
	[GP_PART_GPU] = "gpus_out_of_service",
	[GP_PART_RAIL] = "rails_out_of_service",
};

static bool holds(struct gp_span span, char letter)
{
	return memchr(span.start, letter, span.length);
}

/* "mlx5_0:1" and "0000:4e:00.0" have a colon too, but what follows it is no whole name. */
static bool may_name_a_port(struct gp_span part)
{
	return strspn(part.start, "0123456789") < part.length &&
	       !(holds(part, ':') && holds(part, '.'));
}

bool gp_out_of_service_parse(struct gp_span text, enum gp_part_kind kind,
			     struct gp_out_of_service_item *item, struct gpupod_error *error)
{
	static const char *const forms[] = {
		[GP_PART_GPU] = "NODE:PCI_ADDRESS, as in pod2:0000:4e:00.0",
		[GP_PART_RAIL] = "NODE:RAIL, as in pod2:0000:4b:00.0 or pod2:mlx5_3",
	};
	const char *const colon = memchr(text.start, ':', text.length);
	gp_pci_address address;

	if (holds(text, '[') || holds(text, ']'))
		return gp_fail(error, "'%.*s' has a host list; give each node an item of its own",
			       GP_SPAN(text));
	if (colon && colon != text.start) {
		item->node = (struct gp_span){text.start, (size_t)(colon - text.start)};
		item->part = (struct gp_span){colon + 1, text.length - item->node.length - 1};
		if ((!holds(item->node, '*') || gp_span_equals(item->node, GP_EVERY_NODE)) &&
		    (gp_pci_parse(item->part, &address) ||
		     (kind == GP_PART_RAIL && may_name_a_port(item->part))))
			return true;
	}
	return gp_fail(error, "'%.*s' is not %s", GP_SPAN(text), forms[kind]);
}

static bool is_same_name(struct gp_span a, struct gp_span b)
{
	gp_pci_address first;
	gp_pci_address second;

	if (gp_pci_parse(a, &first) && gp_pci_parse(b, &second))
		return first == second;
	return a.length == b.length && strncasecmp(a.start, b.start, a.length) == 0;
}

static bool next_part(const struct gp_node *node, enum gp_part_kind kind, const char **cursor,
		      struct gp_span *part)
{
	struct gp_out_of_service_item item = {{"", 0}, {"", 0}};
	struct gpupod_error ignored;

	for (struct gp_span text; gp_list_next(cursor, &text);) {
		if (gp_out_of_service_parse(text, kind, &item, &ignored) &&
		    (gp_span_equals(item.node, GP_EVERY_NODE) ||
		     gp_span_equals_ignoring_case(item.node, node->out_of_service.node.text))) {
			*part = item.part;
			return true;
		}
	}
	return false;
}

/* Where the list first gives the node that part, or NULL. */
static const char *find_part(const struct gp_node *node, enum gp_part_kind kind,
			     struct gp_span wanted)
{
	const char *cursor = node->out_of_service.lists[kind];

	for (struct gp_span part; next_part(node, kind, &cursor, &part);) {
		if (is_same_name(part, wanted))
			return part.start;
	}
	return NULL;
}

bool gp_out_of_service_next(const struct gp_node *node, enum gp_part_kind kind, const char **cursor,
			    struct gp_span *part)
{
	if (!*cursor)
		*cursor = node->out_of_service.lists[kind];
	while (next_part(node, kind, cursor, part)) {
		if (find_part(node, kind, *part) == part->start)
			return true;
	}
	return false;
}

bool gp_out_of_service_lists(const struct gp_node *node, enum gp_part_kind kind,
			     struct gp_span part)
{
	return find_part(node, kind, part);
}

enum gp_presence gp_part_presence(const struct gp_node *node, struct gp_span part)
{
	gp_pci_address address;

	for (unsigned i = 0; i < node->ports.count; i++) {
		if (gp_port_is_named(&node->ports.items[i], part))
			return GP_PART_IS_PORT;
	}
	if (!gp_pci_parse(part, &address))
		return GP_PART_ABSENT;
	for (unsigned i = 0; i < node->machine.gpu_count; i++) {
		if (node->machine.gpus[i].pci.address == address)
			return GP_PART_IS_GPU;
	}
	return gp_machine_nic(&node->machine, address) ? GP_PART_IS_UNBOUND : GP_PART_ABSENT;
}

unsigned gp_out_of_service_count(const struct gp_node *node, enum gp_part_kind kind,
				 enum gp_presence presence)
{
	const char *cursor = NULL;
	unsigned count = 0;

	for (struct gp_span part; gp_out_of_service_next(node, kind, &cursor, &part);)
		count += gp_part_presence(node, part) == presence;
	return count;
}

void gp_out_of_service_mark(struct gp_node *node, const struct gp_node_config *config)
{
	const char *cursor = NULL;

	node->out_of_service = (struct gp_out_of_service){
		.node = gp_node_name(),
		.lists = {[GP_PART_GPU] = config->gpus_out_of_service,
			  [GP_PART_RAIL] = config->rails_out_of_service},
		.gpus = node->driver.excluded,
	};
	for (unsigned i = 0; i < node->machine.gpu_count; i++) {
		const struct gp_pci_name name = gp_pci_name(node->machine.gpus[i].pci.address);

		if (gp_out_of_service_lists(node, GP_PART_GPU, gp_trimmed(name.text)))
			node->out_of_service.gpus |= gp_bit(i);
	}
	for (struct gp_span part; gp_out_of_service_next(node, GP_PART_RAIL, &cursor, &part);) {
		for (unsigned i = 0; i < node->ports.count; i++) {
			struct gp_port *const port = &node->ports.items[i];

			port->is_out_of_service |= gp_port_is_named(port, part);
		}
	}
}

gp_mask gp_gpus_in_service(const struct gp_node *node)
{
	return gp_mask_below(node->machine.gpu_count) & ~node->out_of_service.gpus;
}
