#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "common/node/nccl_conf.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	char *const text = strndup(data, size);
	struct gp_vars settings = {0};

	gp_nccl_conf_parse(text, GP_FROM_USERS_NCCL_CONF, &settings);
	assert(!settings.failed && settings.count <= GP_MAX_FILE_VARS);
	for (size_t i = 0; i < settings.count; i++)
		assert(!strpbrk(settings.items[i].name, "=\n"));
	gp_vars_free(&settings);
	free(text);
	return 0;
}
