#include <stdlib.h>

#include "common/launch/exports.h"
#include "common/launch/handles.h"
#include "common/node/open.h"

struct gpupod_node *gpupod_node_open(const struct gpupod_config *config, struct gpupod_error *error)
{
	struct gpupod_node *const node = gp_handle_new(sizeof(*node), error);

	if (!node)
		return NULL;
	node->config = config;
	node->hardware = gp_node_open(&config->host, &config->keys.node, error);
	if (node->hardware)
		gp_exports_names(node->hardware, &config->keys.env, &node->variable_names);
	if (node->hardware && (!node->variable_names.failed || gp_fail_memory(error)))
		return node;
	gpupod_node_close(node);
	return NULL;
}

bool gpupod_node_is_live(const struct gpupod_node *node)
{
	return node->hardware->source == GP_NODE_LIVE;
}

const char *gpupod_node_profile(const struct gpupod_node *node)
{
	return node->hardware->profile.name;
}

unsigned gpupod_node_gpu_count(const struct gpupod_node *node)
{
	return node->hardware->machine.gpu_count;
}

int gpupod_node_cpu(const struct gpupod_node *node, unsigned core, unsigned thread)
{
	const struct gp_machine *const machine = &node->hardware->machine;

	return core < machine->core_count && thread < machine->cores[core].cpu_count
		       ? machine->cores[core].cpus[thread]
		       : -1;
}

const char *gpupod_node_variable_names(const struct gpupod_node *node)
{
	return node->variable_names.data;
}

void gpupod_node_close(struct gpupod_node *node)
{
	if (!node)
		return;
	gp_node_close(node->hardware);
	gp_text_free(&node->variable_names);
	free(node);
}
