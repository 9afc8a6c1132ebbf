#include <stdlib.h>

#include "common/config/plugstack.h"
#include "common/launch/handles.h"

struct gpupod_config *gpupod_config_load(const char *path, const char *arguments, unsigned flags,
					 struct gpupod_error *error)
{
	struct gpupod_config *const config = gp_handle_new(sizeof(*config), error);

	if (!config)
		return NULL;
	config->host.retries = flags & GPUPOD_RETRY;
	config->arguments = arguments ? strdup(arguments) : NULL;
	if (gp_root_open(&config->host.root, "/", error) &&
	    (!arguments || config->arguments || gp_fail_memory(error)) &&
	    gp_config_load_for_node(&config->host, path, arguments, &config->keys, error))
		return config;
	gpupod_config_free(config);
	return NULL;
}

bool gpupod_config_set(struct gpupod_config *config, const char *key, const char *value,
		       struct gpupod_error *error)
{
	return gp_config_set_node_key(&config->keys, key, value, error);
}

const char *gpupod_config_get(const struct gpupod_config *config, const char *key)
{
	return gp_config_node_key(&config->keys, key);
}

void gpupod_config_free(struct gpupod_config *config)
{
	if (!config)
		return;
	gp_root_close(&config->host.root);
	gp_config_free(&config->keys);
	free(config->arguments);
	free(config);
}
