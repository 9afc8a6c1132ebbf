#include "common/config/plugstack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/file.h"
#include "common/base/ini.h"

#define BLANKS " \t"
#define FILE_ARGUMENT "conf="

struct file {
	struct gp_text path;
	bool optional;
};

static bool names_file(const char *argument)
{
	return strncasecmp(argument, FILE_ARGUMENT, strlen(FILE_ARGUMENT)) == 0;
}

bool gp_config_choose_file(const char *arguments, struct gp_text *path)
{
	for (const char *word = arguments; *word; word += strspn(word, BLANKS)) {
		const size_t length = strcspn(word, BLANKS);

		if (names_file(word)) {
			gp_text_append(path, word + strlen(FILE_ARGUMENT),
				       length - strlen(FILE_ARGUMENT));
			return true;
		}
		word += length;
	}
	gp_config_default_path(path);
	return false;
}

static bool read_file(struct gp_child *child, const void *input, void *result,
		      struct gpupod_error *error)
{
	const struct file *const file = input;

	(void)result;
	return gp_file_read(AT_FDCWD, file->path.data, GP_INI_MAX_BYTES, gp_child_text(child),
			    error) ||
	       (errno == ENOENT && file->optional);
}

static bool load_file(const struct gp_host *host, const struct file *file, struct gp_config *config,
		      struct gpupod_error *error)
{
	const struct gp_child_work work = {
		.first = {.name = file->path.data}, .run = read_file, .input = file};
	struct gp_text text = {0};
	const bool loaded = gp_child_run(host, &work, NULL, &text, error) == GP_CHILD_DONE &&
			    gp_config_parse(file->path.data, gp_text_string(&text), text.length,
					    GP_FOR_NODE, config, error);

	gp_text_free(&text);
	return loaded;
}

/* `words` is consumed. */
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

bool gp_config_load_for_node(const struct gp_host *host, const char *path, const char *arguments,
			     struct gp_config *config, struct gpupod_error *error)
{
	char *const words = strdup(arguments ? arguments : "");
	struct file file = {0};

	*config = (struct gp_config){0};
	if (path)
		gp_text_put(&file.path, path);
	else if (words)
		file.optional = !gp_config_choose_file(words, &file.path);

	const bool good = words && !file.path.failed ? load_file(host, &file, config, error) &&
							       set_keys(words, config, error)
						     : gp_fail_memory(error);
	if (!good)
		gp_config_free(config);
	gp_text_free(&file.path);
	free(words);
	return good;
}
