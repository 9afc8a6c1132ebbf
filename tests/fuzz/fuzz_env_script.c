#include <assert.h>
#include <string.h>

#include "common/profile/env_script.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	struct gp_env_script script = {0};
	struct gpupod_error error;
	char text[size + 1];

	memcpy(text, data, size);
	text[size] = '\0';
	if (!gp_env_script_read(&script, "file", text, size, &error))
		assert(strncmp(error.message, "file:", 5) == 0);
	for (size_t i = 0; i < script.values.count; i++)
		assert(strlen(script.values.items[i].value) <= GP_SCRIPT_MAX_VALUE);
	gp_env_script_free(&script);
	return 0;
}
