#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/config/config.h"

#define BLANKS " \t"
#define FILE_ARGUMENT "conf="

/* Slurm's daemons always set SLURM_CONF, for configless nodes too. */
void gp_config_path_of(const char *name, struct gp_text *path)
{
	const char *slurm_conf = getenv("SLURM_CONF");

	if (!slurm_conf || !*slurm_conf)
		slurm_conf = GP_SLURM_CONF_DIR "/";

	const char *const slash = strrchr(slurm_conf, '/');
	gp_text_add(path, "%.*s%s", slash ? (int)(slash + 1 - slurm_conf) : 0, slurm_conf, name);
}

void gp_config_default_path(struct gp_text *path)
{
	gp_config_path_of(GP_CONFIG_NAME, path);
}

static bool load_beside_slurm_conf(struct gp_config *config, struct gpupod_error *error)
{
	struct gp_text path = {0};

	gp_config_default_path(&path);

	const bool good = path.failed ? gp_fail_memory(error)
				      : gp_config_load(path.data, config, error) || errno == ENOENT;
	gp_text_free(&path);
	return good;
}

static bool names_file(const char *argument)
{
	return strncasecmp(argument, FILE_ARGUMENT, strlen(FILE_ARGUMENT)) == 0;
}

/* `words` is consumed. */
static bool load_file(char *words, struct gp_config *config, struct gpupod_error *error)
{
	for (const char *word; (word = strsep(&words, BLANKS));) {
		if (names_file(word))
			return gp_config_load(word + strlen(FILE_ARGUMENT), config, error);
	}
	return load_beside_slurm_conf(config, error);
}

static bool set_keys(char *words, struct gp_config *config, struct gpupod_error *error)
{
	for (char *value; (value = strsep(&words, BLANKS));) {
		if (!*value || names_file(value))
			continue;

		const char *const key = strsep(&value, "=");
		if (!value)
			return gp_fail(error, "plugstack.conf: '%s' is not key=value", key);
		if (!gp_config_set_node_key(config, key, value, error))
			return gp_fail(error, "plugstack.conf: %s", error->message);
	}
	return true;
}

bool gp_config_load_for_node(const char *arguments, struct gp_config *config,
			     struct gpupod_error *error)
{
	char *const for_file = strdup(arguments ? arguments : "");
	char *const for_keys = strdup(arguments ? arguments : "");

	*config = (struct gp_config){0};
	const bool good = for_file && for_keys ? load_file(for_file, config, error) &&
							 set_keys(for_keys, config, error)
					       : gp_fail_memory(error);
	if (!good)
		gp_config_free(config);
	free(for_file);
	free(for_keys);
	return good;
}
