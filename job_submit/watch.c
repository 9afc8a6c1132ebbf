#include "job_submit/watch.h"

#include <string.h>
#include <time.h>

#include "job_submit/slurm_abi.h"

/* File times advance by the kernel's tick, so two writes this close may carry the same one. */
#define TICK_SECONDS 0.02

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_dev == b->st_dev && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static bool just_written(const struct stat *file)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	const double age = difftime(now.tv_sec, file->st_ctim.tv_sec) +
			   (double)(now.tv_nsec - file->st_ctim.tv_nsec) / 1e9;
	return age > -TICK_SECONDS && age < TICK_SECONDS;
}

static void log_policy(const struct gp_watch *watch)
{
	const struct gp_policy *const policy = watch->policy;

	slurm_info("gpupod: read %s: pods=%zu nodes=%zu mode=%s", watch->path.data,
		   policy->config.pod_count, policy->hosts.count,
		   policy->config.submit.mode == GP_MODE_AUDIT ? "audit" : "enforce");
	if (policy->unknown_users.length > 0)
		slurm_error("gpupod: %s: exempt_users: no such user: %.512s", watch->path.data,
			    policy->unknown_users.data);
}

static void log_failure(const struct gp_watch *watch)
{
	slurm_error("gpupod: %s", watch->error.message);
	slurm_error("gpupod: %s", watch->policy ? "the last good configuration stays in force"
						: "THERE IS NO USABLE CONFIGURATION: jobs that ask "
						  "for GPUs are refused until it is mended");
}

static bool find_file(struct gp_watch *watch)
{
	if (watch->path.length == 0)
		gp_config_default_path(&watch->path);
	if (!watch->path.failed)
		return true;
	gp_text_free(&watch->path);
	gp_fail_memory(&watch->error);
	log_failure(watch);
	return false;
}

void gp_watch_refresh(struct gp_watch *watch)
{
	struct stat now;

	if (!find_file(watch))
		return;
	if (stat(watch->path.data, &now) != 0)
		now = (struct stat){0};

	const bool changed = !same_file(&now, &watch->seen);
	if (!changed && watch->settled)
		return;

	const bool fresh = just_written(&now);
	struct gp_error error = {""};
	struct gp_policy *const policy = gp_policy_load(watch->path.data, &error);
	const bool news = changed || strcmp(error.message, watch->error.message) != 0;

	watch->seen = now;
	/* A failure may pass without an edit, as when memory was short. */
	watch->settled = policy && !fresh;
	watch->error = error;
	if (policy) {
		gp_policy_free(watch->policy);
		watch->policy = policy;
	}
	if (news && policy)
		log_policy(watch);
	else if (news)
		log_failure(watch);
}

void gp_watch_stop(struct gp_watch *watch)
{
	gp_policy_free(watch->policy);
	gp_text_free(&watch->path);
	*watch = (struct gp_watch){0};
}
