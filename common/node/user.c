#include "common/node/user.h"

#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/hash.h"
#include "common/node/exported.h"
#include "common/node/nccl_conf.h"

/* An automounter may take seconds to bring a healthy home folder. */
#define TIME_LIMIT_MS 5000

struct request {
	const struct gp_user *user; /* with only its environment so far */
	const struct gp_node *node;
	const struct gp_host *host;
};

static void read_in_home(const char *home, struct gp_text *text)
{
	char path[PATH_MAX];

	if (home && (size_t)snprintf(path, sizeof(path), "%s/.nccl.conf", home) < sizeof(path))
		gp_nccl_conf_read(AT_FDCWD, path, text);
}

/* NCCL asks for the account's home, but a container may give it another: the one in HOME. */
static void read_settings(char *const environment[], struct gp_text *text)
{
	const char *const named = gp_environment_get(environment, "NCCL_CONF_FILE");
	const char *const home = gp_environment_get(environment, "HOME");
	struct passwd *found = NULL;
	struct passwd account;
	char strings[16384];

	if (named && *named) {
		gp_nccl_conf_read(AT_FDCWD, named, text);
		return;
	}
	getpwuid_r(getuid(), &account, strings, sizeof(strings), &found);
	if (found && (!home || strcmp(home, found->pw_dir) != 0))
		read_in_home(found->pw_dir, text);
	read_in_home(home, text);
}

static void parse_settings(const char *own, const struct gp_node *node, struct gp_user *user)
{
	gp_nccl_conf_parse(own, GP_FROM_USERS_NCCL_CONF, &user->nccl_conf);
	gp_nccl_conf_parse(node->nccl_conf.data, GP_FROM_NODES_NCCL_CONF, &user->nccl_conf);
}

/* Runs in the child. It packs the settings' text, and then any topology file. */
static bool read_files(struct gp_child *child, const void *input, void *result,
		       struct gpupod_error *error)
{
	const struct request *const request = input;
	struct gp_user user = {.environment = request->user->environment};
	struct gp_text *const packed = gp_child_text(child);

	(void)result;
	read_settings(user.environment, packed);
	parse_settings(packed->data, request->node, &user);
	gp_text_pack(packed, NULL);

	const char *const topology = gp_user_setting(&user, "NCCL_TOPO_FILE");
	const bool replaces = gp_pairing_yields_to(request->node, topology);
	const bool good =
		!replaces ||
		gp_child_stage(child, (struct gp_stage){topology, 0, TIME_LIMIT_MS}, error);

	if (replaces && good)
		gp_pairing_file_pack(topology, packed);
	gp_vars_free(&user.nccl_conf);
	return good;
}

static uint64_t hash_paths(char *const environment[])
{
	const char *const named = gp_environment_get(environment, "NCCL_CONF_FILE");

	return gp_hash_string(getuid(),
			      named && *named ? named : gp_environment_get(environment, "HOME"));
}

/* Packs why they could not be read; or else an empty string, and what read_files() gives. */
static void fetch_files(const void *input, struct gp_text *packed)
{
	const struct request *const request = input;
	const struct gp_child_work work = {
		.first = {"the folder with your nccl.conf", hash_paths(request->user->environment),
			  TIME_LIMIT_MS},
		.run = read_files,
		.input = request,
	};
	struct gpupod_error error;

	gp_text_pack(packed, NULL);
	if (gp_child_run(request->host, &work, NULL, packed, &error) == GP_CHILD_DONE ||
	    packed->failed)
		return;
	gp_text_free(packed);
	gp_text_pack(packed, error.message);
}

/* The strings follow the array, in one allocation. */
static char **copy_environment(char *const environment[])
{
	size_t count = 0;
	size_t bytes = 0;

	while (environment[count])
		bytes += strlen(environment[count++]) + 1;

	char **const copy = calloc(1, (count + 1) * sizeof(*copy) + bytes);
	char *next = copy ? (char *)&copy[count + 1] : NULL;
	for (size_t i = 0; copy && i < count; i++) {
		copy[i] = next;
		next = stpcpy(next, environment[i]) + 1;
	}
	return copy;
}

static bool read_own(const struct request *request, struct gp_once *once, struct gp_user *user)
{
	const uint64_t key = gp_hash_string(hash_paths(user->environment),
					    gp_user_setting(user, "NCCL_TOPO_FILE"));

	gp_once_get(once, key, fetch_files, request, &user->files);
	if (user->files.failed)
		return false;

	const char *const end = user->files.data + user->files.length;
	const char *cursor = user->files.data;
	gp_copy_string(user->unread.message, sizeof(user->unread.message), gp_text_unpack(&cursor));
	parse_settings(cursor < end ? gp_text_unpack(&cursor) : NULL, request->node, user);
	if (cursor < end)
		user->topology = gp_pairing_file_unpack(cursor, end);
	return true;
}

bool gp_user_read(struct gp_user *user, char *const environment[], const struct gp_node *node,
		  const struct gp_host *host, struct gp_once *once, struct gpupod_error *error)
{
	bool read = true;

	*user = (struct gp_user){.environment = environment ? copy_environment(environment) : NULL};
	if (environment)
		read = user->environment &&
		       read_own(&(struct request){user, node, host}, once, user);
	else
		parse_settings(NULL, node, user);
	if (read && !user->nccl_conf.failed)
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
	free(user->environment);
	gp_vars_free(&user->nccl_conf);
	gp_text_free(&user->files);
	*user = (struct gp_user){0};
}
