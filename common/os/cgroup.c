#include "common/os/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/words.h"

#define MOST_BYTES 8192
#define MOST_STATUS_BYTES 16384
#define LONGEST_PROCESS_LIST (16 << 20)

/* Below a job or step, as in user/task_0. */
#define DEEPEST 2

static char *read_memberships(const struct gp_root *root, pid_t pid, char text[MOST_BYTES])
{
	const bool read = pid ? gp_root_read(root, text, MOST_BYTES, "proc/%d/cgroup", pid)
			      : gp_root_read(root, text, MOST_BYTES, "proc/self/cgroup");

	return read ? text : NULL;
}

/* As in /slurm/uid_0/job_7/step_0. Where Slurm names a job by its SLUID, only the step shows. */
static bool names_a_job(const char *path)
{
	return path && (strstr(path, "/job_") || strstr(path, "/step_"));
}

bool gp_cgroup_is_a_jobs(const struct gp_root *root)
{
	char text[MOST_BYTES];

	return names_a_job(read_memberships(root, 0, text));
}

bool gp_cgroup_read_step(const struct gp_root *process, struct gp_step_cgroup *cgroup)
{
	if (!gp_root_read(process, cgroup->text, sizeof(cgroup->text), "cgroup"))
		return false;

	char *const step = strstr(cgroup->text, "/step_");
	cgroup->is_a_steps = step;
	if (!step)
		return true;

	/* With v1 the lines before it are not Slurm's, and a container may change them. */
	step[1 + strcspn(step + 1, "/\n")] = '\0';
	const char *const line = strrchr(cgroup->text, '\n');
	if (line)
		memmove(cgroup->text, line + 1, strlen(line));
	return true;
}

/* A v1 hierarchy is mounted under the names of its controllers, and v2 has none. */
static bool move(const struct gp_root *root, const char *controllers, const char *group, pid_t pid)
{
	char path[2 * MOST_BYTES];
	char number[16];

	snprintf(path, sizeof(path), "sys/fs/cgroup/%s%s/cgroup.procs", controllers, group);

	const int fd = openat(root->fd, path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return false;

	const bool moved =
		write(fd, number, (size_t)snprintf(number, sizeof(number), "%d", pid)) > 0;
	close(fd);
	return moved;
}

/* In a container the top takes no process. With v2, Slurm keeps "system" beside the jobs. */
static void move_beside_job(const struct gp_root *root, const char *path, pid_t pid)
{
	const char *const step = strstr(path, "/step_");
	const char *const job = step ? memrchr(path, '/', (size_t)(step - path)) : NULL;
	char group[MOST_BYTES];

	if (!job)
		return;
	snprintf(group, sizeof(group), "%.*s/system", (int)(job - path), path);
	move(root, "", group, pid);
}

/* Steps to the next hierarchy in which the process is a job's. A line is id:controllers:path. */
static bool next_job_cgroup(char **rest, const char **controllers, char **path)
{
	while ((*path = strsep(rest, "\n"))) {
		strsep(path, ":");
		*controllers = strsep(path, ":");
		if (names_a_job(*path))
			return true;
	}
	return false;
}

void gp_cgroup_leave_job(const struct gp_root *root, pid_t pid)
{
	char text[MOST_BYTES];
	char *rest = geteuid() == 0 ? read_memberships(root, pid, text) : NULL;
	const char *controllers;

	for (char *path; next_job_cgroup(&rest, &controllers, &path);) {
		if (!move(root, controllers, "", pid) && !*controllers)
			move_beside_job(root, path, pid);
	}
}

static bool read_status(const struct gp_root *root, pid_t pid, const char *label,
			char status[MOST_STATUS_BYTES], struct gp_span *value)
{
	return gp_root_read(root, status, MOST_STATUS_BYTES, "proc/%d/status", pid) &&
	       gp_find_field(status, label, value);
}

/* A killed process never runs again, so moving it frees nothing, whoever gave it that name. */
static void release(const struct gp_root *root, pid_t pid, const char *name, bool may_kill)
{
	char status[MOST_STATUS_BYTES];
	char folder[32];
	struct gp_span value;

	snprintf(folder, sizeof(folder), "proc/%d", pid);

	/* Unlike its number, this cannot come to mean another process. */
	const int process = openat(root->fd, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (process < 0)
		return;
	if (read_status(root, pid, "Name:", status, &value) && gp_span_equals(value, name)) {
		if (may_kill)
			syscall(SYS_pidfd_send_signal, process, SIGKILL, NULL, 0);
		if (read_status(root, pid, "ShdPnd:", status, &value) &&
		    strtoull(value.start, NULL, 16) >> (SIGKILL - 1) & 1)
			gp_cgroup_leave_job(root, pid);
	}
	close(process);
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
static void release_below(const struct gp_root *root, const char *folder, const char *name,
			  bool may_kill, unsigned depth)
{
	struct gp_listing entries = {0};
	struct gp_text pids = {0};
	struct gpupod_error ignored;
	struct gp_span word;
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s/cgroup.procs", folder) < (int)sizeof(path))
		gp_file_read(root->fd, path, LONGEST_PROCESS_LIST, &pids, &ignored);
	for (const char *rest = pids.data; gp_list_next(&rest, &word);) {
		const pid_t pid = (pid_t)strtol(word.start, NULL, 10);

		if (pid > 0)
			release(root, pid, name, may_kill);
	}
	gp_text_free(&pids);
	if (depth < DEEPEST)
		gp_root_list(root, &entries, "%s", folder);
	for (size_t i = 0; i < entries.count; i++) {
		if (entries.entries[i]->d_type == DT_DIR &&
		    snprintf(path, sizeof(path), "%s/%s", folder, gp_listing_name(&entries, i)) <
			    (int)sizeof(path))
			release_below(root, path, name, may_kill, depth + 1);
	}
	gp_listing_free(&entries);
}

void gp_cgroup_release_stuck(const struct gp_root *root, const char *name)
{
	char text[MOST_BYTES];
	char *rest = read_memberships(root, 0, text);
	const char *controllers;

	for (char *path; next_job_cgroup(&rest, &controllers, &path);) {
		char *const last = strrchr(path, '/');
		char folder[PATH_MAX];

		/* With v2 slurmstepd is in the step's "slurm", and with v1 in the job's own. */
		if (!names_a_job(last))
			*last = '\0';
		snprintf(folder, sizeof(folder), "sys/fs/cgroup/%s%s", controllers, path);
		/* Slurm is about to kill what is left of this step, but not the job's others. */
		release_below(root, folder, name, strstr(strrchr(folder, '/'), "/step_"), 0);
	}
}
