#include "common/node/node.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/launch/profile_variables.h"
#include "common/node/pairing.h"
#include "common/topology/discover.h"
#include "common/topology/netdevs.h"
#include "common/topology/rails.h"

static bool open_live(struct gp_node *node, struct gpupod_error *error)
{
	node->source = GP_NODE_LIVE;
	return gp_root_open(&node->root, "/", error) &&
	       gp_discover_live(&node->root, &node->machine, error) &&
	       gp_ports_read(&node->root, &node->machine, &node->ports, error);
}

static bool open_capture(struct gp_node *node, const char *folder, struct gpupod_error *error)
{
	struct gp_text xml = {0};
	bool good = gp_root_open(&node->root, folder, error);

	node->source = GP_NODE_CAPTURE;
	gp_text_add(&xml, "%s/" GP_CAPTURE_TOPOLOGY, folder);
	if (good && xml.failed)
		good = gp_fail_memory(error);
	else if (good && gp_root_access(&node->root, F_OK, GP_CAPTURE_TOPOLOGY))
		good = gp_discover_xml(xml.data, &node->machine, NULL, error);
	else if (good && gp_root_access(&node->root, F_OK, "sys/devices/system/cpu/cpu0/topology"))
		good = gp_discover_tree(folder, &node->machine, error);
	else if (good)
		gp_discover_sparse(&node->root, &node->machine);
	gp_text_free(&xml);
	return good && gp_ports_read(&node->root, &node->machine, &node->ports, error);
}

/* A file that fits this machine corrects its layout. Ports are then read afresh, if it has any. */
static bool open_xml(struct gp_node *node, const char *path, struct gpupod_error *error)
{
	if (!gp_discover_xml(path, &node->machine, &node->ports, error))
		return false;

	struct gp_node *const live = malloc(sizeof(*live));
	if (!live)
		return gp_fail_memory(error);

	bool good = open_live(live, error);
	node->source = GP_NODE_XML;
	if (good && gp_machine_same_cpus(&live->machine, &node->machine)) {
		node->source = GP_NODE_LIVE;
		node->root = live->root;
		if (live->ports.count > 0)
			good = gp_ports_read(&node->root, &node->machine, &node->ports, error);
	} else {
		gp_root_close(&live->root);
	}
	free(live);
	return good;
}

static bool open_source(struct gp_node *node, const char *topology, struct gpupod_error *error)
{
	struct stat status;

	if (!topology)
		return open_live(node, error);
	if (stat(topology, &status) == 0 && S_ISDIR(status.st_mode))
		return open_capture(node, topology, error);
	return open_xml(node, topology, error);
}

static bool read_netdevs(struct gp_node *node, const char *topology, struct gpupod_error *error)
{
	if (node->source == GP_NODE_XML)
		return gp_discover_xml_netdevs(topology, &node->ports, error);
	return gp_netdevs_read(&node->root, &node->machine, &node->ports, error);
}

static bool choose_profile(struct gp_node *node, const struct gp_node_config *config,
			   struct gpupod_error *error)
{
	if (!gp_profile_load(config->profile, config->profile_dir, &node->machine, &node->profile,
			     error))
		return false;
	gp_profile_take_script(node);
	return (node->profile.link_layer != GP_LINK_TCP ||
		read_netdevs(node, config->topology, error)) &&
	       gp_pairing_start(node, config->nccl_topology, error);
}

static void find_rails(struct gp_node *node)
{
	const struct gp_rail_rules rules = {
		.listed = node->listed_rails,
		.link_layer = node->profile.link_layer,
		.farthest = node->profile.farthest_rail,
	};

	gp_rails_choose(&node->machine, &rules, &node->ports);
	gp_rails_share(&node->machine, &node->ports);
}

struct gp_node *gp_node_open(const struct gp_config *config, struct gpupod_error *error)
{
	struct gp_node *const node = calloc(1, sizeof(*node));

	if (!node) {
		gp_fail_memory(error);
		return NULL;
	}
	node->root.fd = -1;
	if (!open_source(node, config->node.topology, error) ||
	    !choose_profile(node, &config->node, error)) {
		gp_node_close(node);
		return NULL;
	}
	node->listed_rails = config->node.rails ? config->node.rails : node->profile.rails;
	node->rails_isolated = config->node.rails_isolated;
	find_rails(node);
	return node;
}

bool gp_node_follow_user(struct gp_node *node, const struct gp_user *user,
			 struct gpupod_error *error)
{
	const char *const path = gp_user_setting(user, "NCCL_TOPO_FILE");

	if (!gp_pairing_yields_to(node, path))
		return true;
	if (!gp_pairing_replace(node, path, error))
		return false;
	find_rails(node);
	return true;
}

void gp_node_close(struct gp_node *node)
{
	if (!node)
		return;
	gp_root_close(&node->root);
	gp_profile_free(&node->profile);
	free(node);
}
