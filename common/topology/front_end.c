#include "common/topology/front_end.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A node with a route for each container may have thousands. The default one comes first. */
#define MOST_ROUTES 256

enum fitness {
	UNFIT,
	OF_A_PORT,
	ROUTED,
	DEFAULT_ROUTE,
};

static enum fitness rate(const struct gp_root *root, const struct gp_ports *ports, const char *name,
			 bool is_default)
{
	char state[32];

	if (gp_root_access(root, F_OK, "sys/class/net/%s/bridge", name) ||
	    !gp_root_read(root, state, sizeof(state), "sys/class/net/%s/operstate", name) ||
	    strstr(state, "down"))
		return UNFIT;
	for (unsigned i = 0; i < ports->count && !is_default; i++) {
		if (strcmp(ports->items[i].netdev, name) == 0)
			return OF_A_PORT;
	}
	return is_default ? DEFAULT_ROUTE : ROUTED;
}

static void mark_ports_below(const struct gp_root *root, struct gp_ports *ports, const char *name)
{
	char netdev[IF_NAMESIZE];
	unsigned depth = 0;
	bool has_roce = false;

	gp_copy_string(netdev, sizeof(netdev), name);
	do {
		for (unsigned i = 0; i < ports->count; i++) {
			has_roce |= ports->items[i].link_layer == GP_LINK_ROCE;
			ports->items[i].is_front_end |= strcmp(ports->items[i].netdev, netdev) == 0;
		}
	} while (has_roce && ++depth < GP_DEEPEST_NETDEV && gp_netdev_step_down(root, netdev));
}

/* getifaddrs() would wait for the kernel's network lock, which a hung adapter can hold. */
void gp_front_end_find(const struct gp_root *root, struct gp_ports *ports, char name[IF_NAMESIZE])
{
	const int fd = gp_root_open_file(root, GP_ROUTES);
	FILE *const routes = fd < 0 ? NULL : fdopen(fd, "r");
	enum fitness best = UNFIT;
	char line[256];

	gp_copy_string(name, IF_NAMESIZE, routes ? "lo" : "");
	if (!routes)
		return;
	for (unsigned i = 0;
	     i < MOST_ROUTES && best < DEFAULT_ROUTE && fgets(line, sizeof(line), routes); i++) {
		char *rest = line;
		const char *const interface = strsep(&rest, "\t");
		const enum fitness fitness =
			rest ? rate(root, ports, interface, strncmp(rest, "00000000", 8) == 0)
			     : UNFIT;

		if (fitness > best && gp_copy_string(name, IF_NAMESIZE, interface))
			best = fitness;
	}
	(void)fclose(routes);
	if (best == DEFAULT_ROUTE && *name)
		mark_ports_below(root, ports, name);
}
