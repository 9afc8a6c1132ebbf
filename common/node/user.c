#include "common/node/user.h"

#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/node/exported.h"

#define LONGEST_NCCL_CONF (1 << 20)

/* As NCCL reads it: NAME=value with only a CR trimmed, '#' in column 1, and the first one wins. */
static void read_nccl_conf(int directory, const char *path, struct gp_vars *settings)
{
	struct gp_text contents = {0};
	struct gpupod_error ignored;

	if (gp_file_read(directory, path, LONGEST_NCCL_CONF, &contents, &ignored)) {
		char *rest = contents.data;

		for (char *value;
		     settings->count < GP_MAX_FILE_VARS && (value = strsep(&rest, "\n"));) {
			char *const end = strchr(value, '\0');

			if (end > value && end[-1] == '\r')
				end[-1] = '\0';

			const char *const name = strsep(&value, "=");

			if (value && *name != '#' && !gp_vars_find(settings, name))
				gp_vars_set(settings, name, value, GP_FROM_USER);
		}
	}
	settings->failed |= contents.failed;
	gp_text_free(&contents);
}

static void read_in_home(const char *home, struct gp_vars *settings)
{
	char path[PATH_MAX];

	if (home && (size_t)snprintf(path, sizeof(path), "%s/.nccl.conf", home) < sizeof(path))
		read_nccl_conf(AT_FDCWD, path, settings);
}

/*
 * NCCL asks for the account's home, but a container may give the account another:
 * the one in HOME.
 */
static void read_own_files(char *const environment[], struct gp_vars *settings)
{
	const char *const named = gp_environment_get(environment, "NCCL_CONF_FILE");
	const char *const home = gp_environment_get(environment, "HOME");
	struct passwd *found = NULL;
	struct passwd account;
	char strings[16384];

	if (named && *named) {
		read_nccl_conf(AT_FDCWD, named, settings);
		return;
	}
	getpwuid_r(getuid(), &account, strings, sizeof(strings), &found);
	if (found && (!home || strcmp(home, found->pw_dir) != 0))
		read_in_home(found->pw_dir, settings);
	read_in_home(home, settings);
}

bool gp_user_read(struct gp_user *user, char *const environment[], const struct gp_root *root,
		  struct gpupod_error *error)
{
	*user = (struct gp_user){.environment = environment};
	if (environment)
		read_own_files(environment, &user->nccl_conf);
	read_nccl_conf(root->fd, "etc/nccl.conf", &user->nccl_conf);
	if (!user->nccl_conf.failed)
		return true;
	gp_user_free(user);
	return gp_fail_memory(error);
}

const char *gp_user_setting(const struct gp_user *user, const char *name)
{
	const char *const value = gp_environment_get(user->environment, name);

	if (value && !gp_was_exported(user->environment, name))
		return value;

	const struct gp_var *const from_file = gp_vars_find(&user->nccl_conf, name);
	return from_file ? from_file->value : NULL;
}

void gp_user_free(struct gp_user *user)
{
	gp_vars_free(&user->nccl_conf);
}
