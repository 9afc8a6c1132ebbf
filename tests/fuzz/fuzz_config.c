/* gpupod.conf. */
#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "common/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct gp_config config;
	struct gp_error error;

	if (!gp_config_parse("file", (const char *)data, size, &config, &error)) {
		assert(strncmp(error.message, "file:", 5) == 0 && !strchr(error.message, '\n'));
		return 0;
	}
	for (const struct gp_pod *pod = config.pods; pod && pod < config.pods + config.pod_count;
	     pod++) {
		assert(*pod->name && *pod->partitions && *pod->nodes && *pod->gpu_type);
		assert(pod->gpus_per_node && pod->cpus_per_node);
		assert(!pod->nic_gres || pod->nics_per_node);
	}
	gp_config_free(&config);
	return 0;
}
