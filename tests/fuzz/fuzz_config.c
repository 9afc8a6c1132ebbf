/* gpupod.conf. */
#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "common/config/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct gp_config config;
	struct gpupod_error error;

	if (!gp_config_parse("file", (const char *)data, size, GP_FOR_BOTH, &config, &error)) {
		assert(strncmp(error.message, "file:", 5) == 0 && !strchr(error.message, '\n'));
		return 0;
	}
	for (size_t i = 0; i < config.pod_count; i++)
		assert(*config.pods[i].name && config.pods[i].mode <= GP_MODE_AUDIT);
	gp_config_free(&config);
	return 0;
}
