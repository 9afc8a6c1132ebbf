#include "common/watch/sample.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/health/read/files.h"

static bool read_number(const struct gp_root *folder, const char *file, uint64_t *number)
{
	struct gpupod_error ignored;
	char text[32];

	return gp_root_read(folder, text, sizeof(text), "%s", file) &&
	       gp_parse_number(gp_trimmed(text), 0, INT64_MAX / 4, number, &ignored);
}

static bool read_tally(const struct gp_root *folder, const char *file, enum gp_tally tally,
		       struct gp_link_sample *link)
{
	if (read_number(folder, file, &link->tallies[tally]))
		link->known |= gp_bit(tally);
	return gp_link_knows(link, tally);
}

/* The tally after `sent` is that of the other direction. */
static bool read_both_ways(const struct gp_root *folder, const char *sent_file,
			   const char *received_file, enum gp_tally sent,
			   struct gp_link_sample *link)
{
	return read_tally(folder, sent_file, sent, link) &&
	       read_tally(folder, received_file, sent + 1, link);
}

static bool open_netdev(const struct gp_root *root, const char *netdev, struct gp_root *folder)
{
	return gp_root_descend(root, folder, "sys/class/net/%s", netdev);
}

static void read_netdev_bytes(const struct gp_root *folder, enum gp_tally sent,
			      struct gp_link_sample *link)
{
	read_both_ways(folder, "statistics/tx_bytes", "statistics/rx_bytes", sent, link);
}

/* A port has its netdev's name only on Ethernet. IPoIB's and an EFA's belong to the same card. */
static void find_netdev(const struct gp_root *root, const struct gp_port *port,
			char netdev[IF_NAMESIZE])
{
	struct gp_listing names = {0};

	gp_copy_string(netdev, IF_NAMESIZE, port->netdev);
	if (!*netdev)
		gp_root_list(root, &names, GP_RDMA_DEVICES "/%s/device/net", port->device);
	for (size_t i = 0; i < names.count && !*netdev; i++) {
		char file[64];
		uint64_t place = 0;

		snprintf(file, sizeof(file), "sys/class/net/%.16s/dev_port",
			 gp_listing_name(&names, i));
		read_number(root, file, &place);
		if (place + 1 == port->number)
			gp_copy_string(netdev, IF_NAMESIZE, gp_listing_name(&names, i));
	}
	gp_listing_free(&names);
}

/* A device that has gone is down. */
static enum gp_port_state state_after_failure(void)
{
	return errno == ENOENT ? GP_PORT_DOWN : GP_PORT_UNKNOWN;
}

static enum gp_port_state read_state(const struct gp_root *folder, const char *file,
				     const char *active)
{
	char state[32];

	if (!gp_root_read(folder, state, sizeof(state), "%s", file))
		return state_after_failure();
	return !*state ? GP_PORT_UNKNOWN : strstr(state, active) ? GP_PORT_ACTIVE : GP_PORT_DOWN;
}

static void read_rdma(const struct gp_root *root, const struct gp_port *port,
		      struct gp_link_sample *link)
{
	struct gp_port_counters counters = {0};
	struct gp_root folder;

	if (!gp_root_descend(root, &folder, GP_PORT_FOLDER, port->device, port->number)) {
		link->state = state_after_failure();
		return;
	}
	link->state = read_state(&folder, "state", "ACTIVE");
	gp_counters_read(&folder, &counters);
	link->errors = counters.now;
	read_tally(&folder, "hw_counters/link_downed", GP_DRIVER_DOWNS, link);
	if (read_both_ways(&folder, "counters/port_xmit_data", "counters/port_rcv_data", GP_SENT,
			   link)) {
		/* These count words of four bytes. */
		link->tallies[GP_SENT] *= 4;
		link->tallies[GP_RECEIVED] *= 4;
	} else if (!read_both_ways(&folder, "hw_counters/tx_bytes", "hw_counters/rx_bytes", GP_SENT,
				   link)) {
		read_both_ways(&folder, "hw_counters/sent_pkts", "hw_counters/rcvd_pkts",
			       GP_SENT_PACKETS, link);
	}
	gp_root_close(&folder);
}

static void read_rail(const struct gp_node *node, const struct gp_port *port,
		      struct gp_link_sample *link)
{
	const bool is_tcp = port->link_layer == GP_LINK_TCP;
	char netdev[IF_NAMESIZE];
	struct gp_root folder;

	if (!is_tcp)
		read_rdma(&node->root, port, link);
	find_netdev(&node->root, port, netdev);
	if (!*netdev)
		return;
	if (!open_netdev(&node->root, netdev, &folder)) {
		if (is_tcp)
			link->state = state_after_failure();
		return;
	}
	if (is_tcp)
		link->state = read_state(&folder, "operstate", "up");
	if (is_tcp || strcmp(netdev, node->front_end) != 0)
		read_netdev_bytes(&folder, is_tcp ? GP_SENT : GP_NETDEV_SENT, link);
	/* IPoIB drops its carrier whenever a subnet manager takes over, while the link stays up. */
	if (port->link_layer != GP_LINK_INFINIBAND)
		read_tally(&folder, "carrier_changes", GP_CARRIER_CHANGES, link);
	gp_root_close(&folder);
}

static void read_front_end(const struct gp_node *node, struct gp_link_sample *link)
{
	struct gp_root folder;

	if (!*node->front_end || !open_netdev(&node->root, node->front_end, &folder))
		return;
	read_netdev_bytes(&folder, GP_SENT, link);
	gp_root_close(&folder);
}

static bool take(struct gp_child *child, const void *input, void *result,
		 struct gpupod_error *error)
{
	const struct gp_scope *const scope = input;
	const struct gp_node *const node = scope->node;
	struct gp_sample_of_links *const sample = result;

	(void)child;
	(void)error;
	gp_for_each_rail (i, scope) {
		if (node->ports.items[i].state != GP_PORT_ACTIVE)
			continue;

		const uint64_t start_us = gp_now_us();
		read_rail(node, &node->ports.items[i], &sample->rails[i]);

		const uint64_t spent_us = gp_now_us() - start_us;
		sample->rail_us = sample->rail_us ? MIN(sample->rail_us, spent_us) : spent_us;
	}
	read_front_end(node, &sample->front_end);
	return true;
}

bool gp_sample_take(const struct gp_scope *scope, struct gp_sample_of_links *sample)
{
	const struct gp_node *const node = scope->node;
	const struct gp_child_work work = {
		.first = {.name = "the links' counters", .key = node->key},
		.run = take,
		.input = scope,
		.result_size = offsetof(struct gp_sample_of_links, rails) +
			       node->ports.count * sizeof(*sample->rails),
		.stays_in_cgroups = true,
	};
	struct gpupod_error ignored;

	return gp_child_run(node->host, &work, sample, NULL, &ignored) == GP_CHILD_DONE;
}

static void subtract(gp_mask *known, uint64_t now[], gp_mask known_then, const uint64_t then[],
		     unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		if (!(known_then & gp_bit(i)) || now[i] < then[i])
			*known &= ~gp_bit(i);
		now[i] = *known & gp_bit(i) ? now[i] - then[i] : 0;
	}
}

static void subtract_link(struct gp_link_sample *now, const struct gp_link_sample *then)
{
	uint64_t *const downs = &now->errors.values[GP_LINK_DOWNED];

	subtract(&now->known, now->tallies, then->known, then->tallies, GP_TALLIES);
	subtract(&now->errors.known, now->errors.values, then->errors.known, then->errors.values,
		 GP_COUNTER_COUNT);
	*downs = MAX(*downs, now->tallies[GP_DRIVER_DOWNS]);
	*downs = MAX(*downs, (now->tallies[GP_CARRIER_CHANGES] + 1) / 2);
	if (now->state == GP_PORT_DOWN)
		*downs = MAX(*downs, 1);
}

void gp_sample_subtract(const struct gp_scope *scope, struct gp_sample_of_links *now,
			const struct gp_sample_of_links *then)
{
	subtract_link(&now->front_end, &then->front_end);
	gp_for_each_rail (i, scope) {
		uint64_t *const tallies = now->rails[i].tallies;

		subtract_link(&now->rails[i], &then->rails[i]);
		/* An InfiniBand port counts IPoIB's bytes too. */
		if (scope->node->ports.items[i].link_layer == GP_LINK_INFINIBAND) {
			tallies[GP_SENT] -= MIN(tallies[GP_SENT], tallies[GP_NETDEV_SENT]);
			tallies[GP_RECEIVED] -=
				MIN(tallies[GP_RECEIVED], tallies[GP_NETDEV_RECEIVED]);
		}
	}
}
