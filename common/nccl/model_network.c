/* NCCL tries a vendor's plugin, then verbs, then sockets; or only the one that NCCL_NET names. */
#include <string.h>
#include <strings.h>

#include "common/nccl/device_list.h"
#include "common/nccl/model.h"
#include "common/topology/rails.h"

#define MOST_VERBS_PORTS 32

static bool is_verbs(enum gp_link_layer link_layer)
{
	return link_layer == GP_LINK_INFINIBAND || link_layer == GP_LINK_ROCE;
}

/* Returns their link layer, or GP_LINK_UNKNOWN if there is none. */
static enum gp_link_layer open_rails(const struct gp_ports *ports, gp_port_set *opened)
{
	enum gp_link_layer link_layer = GP_LINK_UNKNOWN;

	CPU_ZERO(opened);
	for (unsigned i = 0; i < ports->count; i++) {
		if (ports->items[i].gpus) {
			CPU_SET(i, opened);
			link_layer = ports->items[i].link_layer;
		}
	}
	return link_layer;
}

static void open_listed(const struct gp_ports *ports, const char *list, gp_port_set *opened)
{
	struct gp_device_list devices;

	gp_device_list_parse(list, GP_DIALECT_NCCL, &devices);
	CPU_ZERO(opened);
	for (unsigned i = 0; i < ports->count && CPU_COUNT(opened) < MOST_VERBS_PORTS; i++) {
		const struct gp_port *const port = &ports->items[i];

		if (port->state == GP_PORT_ACTIVE && is_verbs(port->link_layer) &&
		    gp_device_list_selects(&devices, port->device, port->number))
			CPU_SET(i, opened);
	}
}

/* NCCL opens these too, and passes them over for any rail. Returns whether others are left. */
static bool drop_dead_ends(const struct gp_ports *ports, gp_port_set *opened)
{
	for (unsigned i = 0; i < ports->count; i++) {
		const struct gp_port *const port = &ports->items[i];

		if (!gp_port_leaves_node(port) ||
		    (port->kind == GP_PORT_IWARP && port->role != GP_PORT_RAIL))
			CPU_CLR(i, opened);
	}
	return CPU_COUNT(opened) > 0;
}

static bool loads_plugins(const struct gp_nccl_settings *settings)
{
	const char *const plugins = settings->values[GP_NCCL_NET_PLUGIN];

	return !plugins || (*plugins && strcasecmp(plugins, "none") != 0);
}

/* NCCL compares the name as it is, with any blanks or quotes around it. */
static bool may_name_a_plugin(const char *name)
{
	return *name && gp_unquoted(gp_trimmed(name)).length == strlen(name);
}

/* FI_PROVIDER lists libfabric's providers or, after a '^', those to leave out. */
static bool provides_efa(const char *providers)
{
	if (!providers || !*providers)
		return true;

	const bool excludes = *providers == '^';
	const char *cursor = providers + excludes;

	for (struct gp_span name; gp_list_next(&cursor, &name);) {
		if (strncasecmp(name.start, "efa", strlen("efa")) == 0)
			return !excludes;
	}
	return excludes;
}

/* GP_NETWORK_NONE if no plugin takes the job. */
static enum gp_nccl_network choose_plugin(const struct gp_nccl_settings *settings,
					  enum gp_link_layer rails)
{
	const char *const name = settings->values[GP_NCCL_NET];

	if (!loads_plugins(settings) || gp_nccl_is_one_of(settings, GP_NCCL_NET, "IB,Socket"))
		return GP_NETWORK_NONE;
	if (rails != GP_LINK_EFA)
		return (name ? may_name_a_plugin(name) : rails == GP_LINK_TCP) ? GP_NETWORK_PLUGIN
									       : GP_NETWORK_NONE;
	if (name && !gp_nccl_is_one_of(settings, GP_NCCL_NET, "Libfabric,AWS Libfabric,OFI"))
		return GP_NETWORK_NONE;
	return provides_efa(settings->values[GP_FI_PROVIDER]) ? GP_NETWORK_EFA : GP_NETWORK_SOCKETS;
}

bool gp_nccl_tries_verbs(const struct gp_nccl_settings *settings)
{
	return gp_nccl_number(settings, GP_NCCL_IB_DISABLE, 0) == 0 &&
	       (!settings->values[GP_NCCL_NET] || gp_nccl_is_one_of(settings, GP_NCCL_NET, "IB"));
}

static enum gp_nccl_network choose_network(const struct gp_nccl_node *input,
					   const struct gp_nccl_settings *settings,
					   gp_port_set *opened)
{
	const char *const name = settings->values[GP_NCCL_NET];
	const struct gp_ports *const ports = &input->node->ports;
	const char *const list = settings->values[GP_NCCL_IB_HCA];
	const enum gp_link_layer rails = open_rails(ports, opened);
	const enum gp_nccl_network plugin = choose_plugin(settings, rails);

	if (plugin == GP_NETWORK_NONE && (list || !is_verbs(rails)))
		open_listed(ports, list ? list : "", opened);
	for (unsigned i = 0; i < ports->count; i++) {
		if (CPU_ISSET(i, &input->closed))
			CPU_CLR(i, opened);
	}
	if (plugin != GP_NETWORK_NONE)
		return plugin;
	if (CPU_COUNT(opened) > 0 && gp_nccl_tries_verbs(settings))
		return drop_dead_ends(ports, opened) ? GP_NETWORK_VERBS : GP_NETWORK_DEAD_END;
	return !name || gp_nccl_is_one_of(settings, GP_NCCL_NET, "Socket") ? GP_NETWORK_SOCKETS
									   : GP_NETWORK_NONE;
}

enum gp_nccl_network gp_nccl_open_network(const struct gp_nccl_node *input,
					  const struct gp_nccl_settings *settings,
					  gp_port_set *opened)
{
	const enum gp_nccl_network network = choose_network(input, settings, opened);

	if (network <= GP_NETWORK_SOCKETS)
		CPU_ZERO(opened);
	return network;
}
