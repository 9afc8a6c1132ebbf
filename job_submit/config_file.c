#include "job_submit/config_file.h"

#include <errno.h>
#include <string.h>

#include "cluster/policy.h"
#include "cluster/slurm_abi.h"

/* An editor may empty or remove the file before it writes it, and the defaults would enforce. */
#define QUIET_POLLS 1
#define QUIET_POLLS_IF_EMPTY 5
#define POLLS_BETWEEN_TRIES 8

static struct stat look(const struct gp_config_file *file)
{
	struct stat now;

	return stat(gp_text_string(&file->path), &now) == 0 ? now : (struct stat){0};
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_dev == b->st_dev && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static struct gp_config *load(struct gp_config_file *file, struct gpupod_error *error)
{
	if (file->path.length == 0) {
		gp_text_free(&file->path);
		gp_config_default_path(&file->path);
		file->seen = look(file);
	}
	if (file->path.failed) {
		gp_text_free(&file->path);
		gp_fail_memory(error);
		return NULL;
	}

	struct gp_config *const config = gp_policy_load(file->path.data, GP_FOR_CONTROLLER, error);
	file->absent = !config && errno == ENOENT;
	return file->absent ? gp_policy_load(NULL, GP_FOR_CONTROLLER, error) : config;
}

struct gp_config *gp_config_file_read(struct gp_config_file *file)
{
	struct gpupod_error error = {""};
	struct gp_config *const config = load(file, &error);

	/* A failure may pass without an edit, as when memory was short. */
	file->done = config != NULL;
	if (!config && strcmp(error.message, file->error.message) != 0)
		slurm_error("gpupod: %s", error.message);
	file->error = config ? (struct gpupod_error){""} : error;
	return config;
}

bool gp_config_file_poll(struct gp_config_file *file)
{
	const struct stat now = look(file);

	if (!same_file(&now, &file->seen)) {
		file->seen = now;
		file->quiet_polls = 0;
		file->done = false;
		return false;
	}
	file->quiet_polls++;
	return !file->done && file->quiet_polls % POLLS_BETWEEN_TRIES ==
				      (now.st_size ? QUIET_POLLS : QUIET_POLLS_IF_EMPTY);
}
