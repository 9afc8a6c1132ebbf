#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "cli/nccl/log.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	char *const line = strndup(data, size);
	const enum gp_nccl_path path = gp_nccl_line_path(line);

	assert(path != GP_PATH_GPUDIRECT || strstr(line, "GDRDMA"));
	assert(path == GP_PATH_NONE || strstr(line, " via "));
	free(line);
	return 0;
}
