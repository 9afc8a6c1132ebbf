/* Up to read_node(), this file runs in a child process. */
#include "common/node/open.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/hash.h"
#include "common/node/nccl_conf.h"
#include "common/node/out_of_service.h"
#include "common/node/pairing.h"
#include "common/profile/gpu_models.h"
#include "common/profile/load.h"
#include "common/profile/vendor_script.h"
#include "common/topology/data_direct.h"
#include "common/topology/discover.h"
#include "common/topology/front_end.h"
#include "common/topology/netdevs.h"

#define NUMA_NODES "sys/devices/system/node"

struct request {
	const struct gp_host *host;
	const struct gp_node_config *config;
};

/* hwloc has a child and a limit of its own. */
static bool start_discovery(struct gp_child *child, struct gpupod_error *error)
{
	return gp_child_stage(child, (struct gp_stage){"hwloc", 0, 2 * GP_DISCOVERY_LIMIT_MS},
			      error);
}

static bool open_live(struct gp_child *child, const struct gp_node *node,
		      struct gp_machine *machine, struct gpupod_error *error)
{
	return start_discovery(child, error) && gp_discover_live(node->host, machine, error);
}

static bool open_capture(struct gp_child *child, struct gp_node *node, const char *folder,
			 struct gpupod_error *error)
{
	char xml[PATH_MAX + sizeof(GP_CAPTURE_TOPOLOGY)];

	node->source = GP_NODE_CAPTURE;
	snprintf(xml, sizeof(xml), "%s/" GP_CAPTURE_TOPOLOGY, folder);
	if (!gp_root_open(&node->root, folder, error))
		return false;
	if (gp_root_access(&node->root, F_OK, GP_CAPTURE_TOPOLOGY))
		return start_discovery(child, error) &&
		       gp_discover_xml(node->host, xml, &node->machine, NULL, error);
	if (gp_root_access(&node->root, F_OK, "sys/devices/system/cpu/cpu0/topology"))
		return start_discovery(child, error) &&
		       gp_discover_tree(node->host, folder, &node->machine, error);
	gp_discover_sparse(&node->root, &node->machine);
	return true;
}

/* A file that fits this machine corrects its layout. */
static bool open_xml(struct gp_child *child, struct gp_node *node, const char *path,
		     struct gpupod_error *error)
{
	struct gp_machine live;

	if (!start_discovery(child, error) ||
	    !gp_discover_xml(node->host, path, &node->machine, &node->ports, error) ||
	    !open_live(child, node, &live, error))
		return false;
	if (!gp_machine_same_cpus(&live, &node->machine)) {
		node->source = GP_NODE_XML;
		node->root.fd = -1;
	}
	return true;
}

static bool read_layout(struct gp_child *child, struct gp_node *node, const char *topology,
			struct gpupod_error *error)
{
	struct stat status;

	node->root = node->host->root;
	if (!topology)
		return open_live(child, node, &node->machine, error);
	if (stat(topology, &status) == 0 && S_ISDIR(status.st_mode))
		return open_capture(child, node, topology, error);
	return open_xml(child, node, topology, error);
}

static bool read_profile(struct gp_child *child, struct gp_node *node,
			 const struct gp_node_config *config, struct gpupod_error *error)
{
	struct gp_profile *const profile = &node->profile;
	const struct gp_stage stage = {"the folder of profiles",
				       gp_hash_string(0, config->profile_dir), 0};

	if (!gp_child_stage(child, stage, error) ||
	    !gp_gpu_models_load(config->profile_dir, &node->machine, error) ||
	    !gp_profile_load(config->profile, config->profile_dir, &node->machine, profile, error))
		return false;
	if (!profile->env_script)
		return true;
	if (gp_child_stage(child, (struct gp_stage){.name = profile->env_script}, error))
		gp_profile_take_script(profile, &node->root, &node->warning);
	else
		gp_fail(&node->warning, "%s; the profile's own values are used", error->message);
	return true;
}

/*
 * On Grace, the NUMA nodes without CPUs are the GPUs'. They count even while they are empty, as
 * their memory comes on line only when a GPU is first opened.
 */
static bool shows_gpu_memory(const struct gp_node *node)
{
	char online[256];
	char with_cpus[256];

	return node->source == GP_NODE_LIVE && gp_has_c2c(&node->machine) &&
	       gp_root_read(&node->root, online, sizeof(online), NUMA_NODES "/online") &&
	       gp_root_read(&node->root, with_cpus, sizeof(with_cpus), NUMA_NODES "/has_cpu") &&
	       strcmp(online, with_cpus) != 0;
}

static void match_data_direct(struct gp_child *child, struct gp_node *node)
{
	struct gpupod_error error;

	if (node->source == GP_NODE_XML || node->machine.data_direct_count == 0)
		return;
	if (!gp_child_stage(child, (struct gp_stage){.name = "a network adapter's VPD"}, &error) ||
	    !gp_data_direct_match(&node->root, &node->machine, &error))
		gp_fail(&node->warning,
			"%s, so GPUs may not get the rails of their Data Direct paths",
			error.message);
}

/* Some of a port's files are questions to the adapter's firmware. */
static bool read_ports(struct gp_child *child, struct gp_node *node, const char *topology,
		       struct gpupod_error *error)
{
	const bool netdevs = node->profile.link_layer == GP_LINK_TCP;
	const unsigned from_file = node->ports.count;

	if (node->source == GP_NODE_XML)
		return !netdevs ||
		       (start_discovery(child, error) &&
			gp_discover_xml_netdevs(node->host, topology, &node->ports, error));
	if (!gp_child_stage(child, (struct gp_stage){.name = "a network adapter"},
			    &node->ports_stalled)) {
		node->ports.count = 0;
		return true;
	}
	if (netdevs)
		return gp_netdevs_read(&node->root, &node->machine, &node->ports, error);
	if (!gp_ports_read(&node->root, &node->machine, &node->ports, error))
		return false;
	/* An XML file's ports stand where the machine has none. */
	if (node->ports.count == 0)
		node->ports.count = from_file;
	gp_front_end_find(&node->root, &node->ports, node->front_end);
	return true;
}

static bool read_nccl_files(struct gp_child *child, struct gp_node *node, const char *topology,
			    struct gpupod_error *error)
{
	const struct gp_stage stage = {"the folder of the node's nccl.conf or NCCL topology",
				       gp_hash_string(0, topology), 0};

	if (!gp_child_stage(child, stage, error))
		return false;
	gp_nccl_conf_read(node->root.fd, "etc/nccl.conf", &node->nccl_conf);
	return node->nccl_conf.failed ? gp_fail_memory(error)
				      : gp_pairing_start(node, topology, error);
}

static bool read_node(struct gp_child *child, const void *input, void *result,
		      struct gpupod_error *error)
{
	const struct request *const request = input;
	const struct gp_node_config *const config = request->config;
	struct gp_node *const node = result;

	node->host = request->host;
	if (!read_layout(child, node, config->topology, error) ||
	    !read_profile(child, node, config, error))
		return false;
	node->shows_gpu_memory = shows_gpu_memory(node);
	match_data_direct(child, node);
	if (!read_ports(child, node, config->topology, error) ||
	    !read_nccl_files(child, node, config->nccl_topology, error))
		return false;
	gp_driver_read(child, &node->root, &node->machine, &node->driver);
	gp_profile_pack(&node->profile, gp_child_text(child));
	gp_text_pack(gp_child_text(child), node->nccl_conf.data);
	return true;
}

/* Gives the child's node pointers and a root that are valid here. */
static bool adopt(struct gp_node *node, const char *packed, const struct gp_node_config *config,
		  struct gpupod_error *error)
{
	const bool unpacked = gp_profile_unpack(&node->profile, &packed);

	node->nccl_conf = (struct gp_text){0};
	gp_text_put(&node->nccl_conf, packed);
	if (node->source == GP_NODE_CAPTURE && !gp_root_open(&node->root, config->topology, error))
		return false;
	return (unpacked && !node->nccl_conf.failed) || gp_fail_memory(error);
}

struct gp_node *gp_node_open(const struct gp_host *host, const struct gp_node_config *config,
			     struct gpupod_error *error)
{
	const struct gp_child_work work = {
		.first = {.name = config->topology ? config->topology : "the node",
			  .key = gp_hash_string(0, config->topology)},
		.run = read_node,
		.input = &(struct request){host, config},
		.result_size = sizeof(struct gp_node),
	};
	struct gp_node *node = malloc(sizeof(*node));
	struct gp_text packed = {0};

	if (!node) {
		gp_fail_memory(error);
	} else if (gp_child_run(host, &work, node, &packed, error) != GP_CHILD_DONE) {
		free(node);
		node = NULL;
	} else if (!adopt(node, packed.data, config, error)) {
		gp_node_close(node);
		node = NULL;
	} else {
		node->key = work.first.key;
		node->listed_rails = config->rails ? config->rails : node->profile.rails;
		node->rails_isolated = config->rails_isolated;
		gp_out_of_service_mark(node, config);
		gp_node_choose_rails(node);
	}
	gp_text_free(&packed);
	return node;
}

void gp_node_close(struct gp_node *node)
{
	if (!node)
		return;
	if (node->source == GP_NODE_CAPTURE)
		gp_root_close(&node->root);
	gp_profile_free(&node->profile);
	gp_text_free(&node->nccl_conf);
	free(node);
}
