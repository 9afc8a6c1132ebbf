#include "common/health/read/interfaces.h"

#include <ifaddrs.h>

static void add_interface(struct gp_interfaces_facts *interfaces, const char *name)
{
	for (unsigned i = 0; i < interfaces->count; i++) {
		if (strcmp(interfaces->names[i], name) == 0)
			return;
	}
	if (interfaces->count == GP_MAX_INTERFACES)
		interfaces->known = false;
	else
		gp_copy_string(interfaces->names[interfaces->count++], IF_NAMESIZE, name);
}

/* NCCL and UCX use only the interfaces that are running and have an address. */
static void ask_kernel(struct gp_interfaces_facts *interfaces)
{
	struct ifaddrs *all;

	if (getifaddrs(&all) < 0)
		return;
	interfaces->known = true;
	for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
		const int family = each->ifa_addr ? each->ifa_addr->sa_family : AF_UNSPEC;

		if ((family == AF_INET || family == AF_INET6) && each->ifa_flags & IFF_RUNNING)
			add_interface(interfaces, each->ifa_name);
	}
	freeifaddrs(all);
}

/* A capture has no addresses, so each interface that is not down is taken to have one. */
static void read_captured(const struct gp_root *root, struct gp_interfaces_facts *interfaces)
{
	struct gp_listing all;
	char state[32];

	interfaces->known = gp_root_list(root, &all, "sys/class/net");
	for (size_t i = 0; i < all.count; i++) {
		const char *const name = gp_listing_name(&all, i);

		if (!gp_root_read(root, state, sizeof(state), "sys/class/net/%s/operstate", name) ||
		    !strstr(state, "down"))
			add_interface(interfaces, name);
	}
	gp_listing_free(&all);
}

static void read_interfaces(const struct gp_scope *scope, void *result)
{
	if (scope->node->source == GP_NODE_LIVE)
		ask_kernel(result);
	else
		read_captured(&scope->node->root, result);
}

static bool are_named(const struct gp_scope *scope)
{
	return gp_scope_chosen(scope, "NCCL_SOCKET_IFNAME") ||
	       gp_scope_chosen(scope, "UCX_NET_DEVICES");
}

const struct gp_reading gp_interfaces_reading = {
	.what = "the kernel's list of interfaces",
	.size = sizeof(struct gp_interfaces_facts),
	.read = read_interfaces,
	.by = GP_USER,
	.is_needed = are_named,
};

const char *gp_interfaces_select(const struct gp_interfaces_facts *interfaces,
				 const struct gp_device_list *devices)
{
	const char *selected = NULL;

	for (unsigned i = 0; i < interfaces->count; i++) {
		if (gp_device_list_selects(devices, interfaces->names[i], GP_ANY_PORT) &&
		    (!selected || strcmp(selected, "lo") == 0))
			selected = interfaces->names[i];
	}
	return selected;
}
