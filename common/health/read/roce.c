/* The RoCE rails' GID tables, MTUs and flow control. */
#include <arpa/inet.h>
#include <string.h>
#include <unistd.h>

#include "common/health/read/probes.h"
#include "common/health/read/read.h"
#include "common/health/recording.h"

#define MAX_GIDS 256
#define USUAL_GID_INDEX 3 /* after the two link-local entries, and the one for RoCE v1 */
#define MIN_MTU 68
#define GID_LENGTH 39 /* sysfs never abbreviates one */

static enum gp_gid_kind read_gid(const struct gp_root *root, const struct gp_port *port,
				 unsigned index)
{
	char text[48];
	struct in6_addr gid;

	/* Some kernels show an unused entry as zeros, and others refuse to show it. */
	if (!gp_root_read(root, text, sizeof(text), GP_PORT_FOLDER "gids/%u", port->device,
			  port->number, index))
		return errno == ENOENT || errno == EINVAL ? GP_GID_EMPTY : GP_GID_UNKNOWN;
	if (strlen(text) != GID_LENGTH || inet_pton(AF_INET6, text, &gid) != 1)
		return GP_GID_UNKNOWN;
	if (IN6_IS_ADDR_UNSPECIFIED(&gid))
		return GP_GID_EMPTY;
	if (!gp_root_read(root, text, sizeof(text), GP_PORT_FOLDER "gid_attrs/types/%u",
			  port->device, port->number, index))
		return errno == EINVAL ? GP_GID_EMPTY : GP_GID_UNKNOWN;
	if (strcmp(text, "RoCE v2") != 0)
		return strstr(text, "RoCE v1") ? GP_GID_V1 : GP_GID_UNKNOWN;
	if (IN6_IS_ADDR_V4MAPPED(&gid))
		return GP_GID_V2_IPV4;
	return IN6_IS_ADDR_LINKLOCAL(&gid) ? GP_GID_V2_LINK_LOCAL : GP_GID_V2_IPV6;
}

static void find_best_gid(const struct gp_root *root, const struct gp_port *port,
			  struct gp_port_facts *facts)
{
	bool all_read = true;

	if (read_gid(root, port, USUAL_GID_INDEX) == GP_GID_V2_IPV4) {
		facts->best_gid = GP_GID_V2_IPV4;
		facts->best_gid_index = USUAL_GID_INDEX;
		return;
	}
	for (unsigned index = 0; index < MAX_GIDS; index++) {
		const enum gp_gid_kind kind = read_gid(root, port, index);

		all_read &= kind != GP_GID_UNKNOWN;
		if (kind > facts->best_gid) {
			facts->best_gid = kind;
			facts->best_gid_index = index;
		}
		if (kind == GP_GID_V2_IPV4)
			return;
	}
	if (!all_read ||
	    !gp_root_access(root, R_OK, GP_PORT_FOLDER "gids", port->device, port->number))
		facts->best_gid = GP_GID_UNKNOWN;
}

void gp_read_gids(const struct gp_scope *scope, struct gp_facts *facts)
{
	const struct gp_node *const node = scope->node;

	gp_for_each_roce_rail (i, scope)
		find_best_gid(&node->root, &node->ports.items[i], &facts->ports[i]);
}

void gp_read_chosen_gids(const struct gp_scope *scope, struct gp_facts *facts)
{
	const struct gp_node *const node = scope->node;
	const long index = gp_scope_number(scope, "NCCL_IB_GID_INDEX", -1);

	if (index < 0)
		return;
	gp_for_each_roce_rail (i, scope) {
		facts->ports[i].chosen_gid =
			index < MAX_GIDS
				? read_gid(&node->root, &node->ports.items[i], (unsigned)index)
				: GP_GID_EMPTY;
	}
}

static bool has_roce_rails(const struct gp_scope *scope)
{
	return gp_scope_next_roce_rail(scope, 0) < scope->node->ports.count;
}

static void find_netdev(const struct gp_root *root, const struct gp_port *port,
			struct gp_port_facts *facts)
{
	struct gp_listing own = {0};

	if (gp_root_read(root, facts->netdev, sizeof(facts->netdev),
			 GP_PORT_FOLDER "gid_attrs/ndevs/%u", port->device, port->number,
			 facts->best_gid_index))
		return;
	if (!port->netdev[0])
		gp_root_list(root, &own, "sys/class/infiniband/%s/device/net", port->device);
	gp_copy_string(facts->netdev, sizeof(facts->netdev),
		       own.count == 1 ? gp_listing_name(&own, 0) : port->netdev);
	gp_listing_free(&own);
}

void gp_read_netdev_mtu(const struct gp_root *root, const char *netdev, unsigned *mtu)
{
	char text[16];

	if (gp_root_read(root, text, sizeof(text), "sys/class/net/%s/mtu", netdev))
		gp_read_number(gp_trimmed(text), MIN_MTU, UINT16_MAX + 1, mtu);
}

void gp_read_mtus(const struct gp_scope *scope, struct gp_facts *facts)
{
	const struct gp_node *const node = scope->node;

	gp_for_each_roce_rail (i, scope) {
		find_netdev(&node->root, &node->ports.items[i], &facts->ports[i]);
		gp_read_netdev_mtu(&node->root, facts->ports[i].netdev,
				   &facts->ports[i].netdev_mtu);
	}
	/* The verbs MTU follows from the netdev's, so a launch spares itself the asking. */
	if (scope->at_launch || !has_roce_rails(scope))
		return;
	if (node->source == GP_NODE_LIVE)
		gp_probe_verbs_mtus(scope, facts->ports);
	else
		gp_recording_replay_ports(node, facts->ports);
}

/* NVIDIA's own driver has this setting, which reads "Global tclass=106" when it is in force. */
static void read_forced_class(const struct gp_root *root, const struct gp_port *port,
			      struct gp_port_facts *facts)
{
	char text[1024];
	struct gp_span value;
	unsigned number = 0;

	facts->class_forced = gp_root_read(root, text, sizeof(text),
					   "sys/class/infiniband/%s/tc/%u/traffic_class",
					   port->device, port->number) &&
			      gp_read_field(text, "Global tclass=", &value) &&
			      gp_read_number(value, 0, UINT8_MAX, &number);
	facts->forced_class = (uint8_t)number;
}

void gp_read_pfc(const struct gp_scope *scope, struct gp_facts *facts)
{
	const struct gp_node *const node = scope->node;

	if (!has_roce_rails(scope))
		return;
	if (node->source == GP_NODE_LIVE)
		gp_probe_dcb(scope, facts->ports);
	else
		gp_recording_replay_ports(node, facts->ports);
	gp_for_each_roce_rail (i, scope) {
		if (facts->ports[i].dcb.answered)
			read_forced_class(&node->root, &node->ports.items[i], &facts->ports[i]);
	}
}
