#include "common/node/nccl_conf.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/file.h"

void gp_nccl_conf_read(int directory, const char *path, struct gp_text *text)
{
	struct gp_text contents = {0};
	struct gpupod_error ignored;

	if (gp_file_read(directory, path, GP_NCCL_CONF_MAX_BYTES, &contents, &ignored)) {
		gp_text_put(text, gp_text_string(&contents));
		gp_text_put(text, "\n");
	}
	text->failed |= contents.failed;
	gp_text_free(&contents);
}

/* As NCCL reads it: NAME=value with only a CR trimmed, '#' in column 1, and the first one wins. */
void gp_nccl_conf_parse(const char *text, enum gp_origin origin, struct gp_vars *settings)
{
	char *const copy = text ? strdup(text) : NULL;
	char *rest = copy;

	settings->failed |= text && !copy;
	for (char *value; settings->count < GP_MAX_FILE_VARS && (value = strsep(&rest, "\n"));) {
		char *const end = strchr(value, '\0');

		if (end > value && end[-1] == '\r')
			end[-1] = '\0';

		const char *const name = strsep(&value, "=");

		if (value && *name != '#' && !gp_vars_find(settings, name))
			gp_vars_set(settings, name, value, origin);
	}
	free(copy);
}
