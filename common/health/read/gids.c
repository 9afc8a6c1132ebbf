#include "common/health/read/gids.h"

#include <arpa/inet.h>
#include <unistd.h>

#include "common/health/read/files.h"

#define USUAL_GID_INDEX 3 /* after the two link-local entries, and the one for RoCE v1 */
#define GID_LENGTH 39     /* sysfs never abbreviates one */

enum gp_gid_kind gp_gid_read(const struct gp_root *root, const struct gp_port *port, unsigned index)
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

static struct gp_gid find_best(const struct gp_root *root, const struct gp_port *port)
{
	struct gp_gid best = {0};
	bool all_read = true;

	if (gp_gid_read(root, port, USUAL_GID_INDEX) == GP_GID_V2_IPV4)
		return (struct gp_gid){GP_GID_V2_IPV4, USUAL_GID_INDEX};
	for (unsigned index = 0; index < GP_MAX_GIDS; index++) {
		const enum gp_gid_kind kind = gp_gid_read(root, port, index);

		all_read &= kind != GP_GID_UNKNOWN;
		if (kind > best.kind)
			best = (struct gp_gid){kind, index};
		if (kind == GP_GID_V2_IPV4)
			return best;
	}
	if (!all_read ||
	    !gp_root_access(root, R_OK, GP_PORT_FOLDER "gids", port->device, port->number))
		best.kind = GP_GID_UNKNOWN;
	return best;
}

static void find_netdev(const struct gp_root *root, const struct gp_port *port,
			struct gp_rail_gid *rail)
{
	struct gp_listing own = {0};

	if (gp_root_read(root, rail->netdev, sizeof(rail->netdev),
			 GP_PORT_FOLDER "gid_attrs/ndevs/%u", port->device, port->number,
			 rail->best.index))
		return;
	if (!port->netdev[0])
		gp_root_list(root, &own, "sys/class/infiniband/%s/device/net", port->device);
	gp_copy_string(rail->netdev, sizeof(rail->netdev),
		       own.count == 1 ? gp_listing_name(&own, 0) : port->netdev);
	gp_listing_free(&own);
}

static void read_gids(const struct gp_scope *scope, void *result)
{
	struct gp_gid_facts *const gids = result;
	const struct gp_node *const node = scope->node;

	gp_for_each_roce_rail (i, scope) {
		struct gp_rail_gid *const rail = &gids->rails[i];

		rail->best = find_best(&node->root, &node->ports.items[i]);
		find_netdev(&node->root, &node->ports.items[i], rail);
		gp_read_netdev_mtu(&node->root, rail->netdev, &rail->mtu);
	}
}

/* Only the prefix that tells its kind is left of an address. */
static void keep_kind_of_gid(const char *line, struct gp_text *kept)
{
	struct in6_addr gid;

	if (strlen(line) != GID_LENGTH || inet_pton(AF_INET6, line, &gid) != 1)
		gp_keep_all("unreadable", kept);
	else if (IN6_IS_ADDR_V4MAPPED(&gid))
		gp_keep_all("0000:0000:0000:0000:0000:ffff:0000:0000", kept);
	else if (!IN6_IS_ADDR_UNSPECIFIED(&gid))
		gp_text_add(kept, "%s:0000:0000:0000:0000:0000:0000:0000",
			    IN6_IS_ADDR_LINKLOCAL(&gid) ? "fe80" : "2000");
	else
		gp_keep_all(line, kept);
}

static const struct gp_capture_pattern patterns[] = {
	{GP_ANY_RDMA_DEVICE "ports/*/gids/*", keep_kind_of_gid},
	{GP_ANY_RDMA_DEVICE "ports/*/gid_attrs/types/*", gp_keep_all},
	{GP_ANY_NETDEV "mtu", gp_keep_all},
	{0},
};

const struct gp_reading gp_gid_reading = {
	.what = "a rail's GID table",
	.size = sizeof(struct gp_gid_facts),
	.read = read_gids,
	.is_needed = gp_scope_has_roce,
	.patterns = patterns,
};
