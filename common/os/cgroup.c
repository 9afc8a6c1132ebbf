#include "common/os/cgroup.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MOST_BYTES 8192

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

bool gp_cgroup_is_a_jobs(const struct gp_root *root, pid_t pid)
{
	char text[MOST_BYTES];

	return names_a_job(read_memberships(root, pid, text));
}

/* A v1 hierarchy is mounted under the names of its controllers, and v2 has none. */
static void move_to_top(const struct gp_root *root, const char *controllers, pid_t pid)
{
	char path[256];

	snprintf(path, sizeof(path), "sys/fs/cgroup/%s/cgroup.procs", controllers);

	const int fd = openat(root->fd, path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return;

	/* A refusal leaves the process where it was, and there is nothing else to try. */
	char number[16];
	(void)!write(fd, number, (size_t)snprintf(number, sizeof(number), "%d", pid));
	close(fd);
}

void gp_cgroup_leave_job(const struct gp_root *root, pid_t pid)
{
	char text[MOST_BYTES];
	char *rest = geteuid() == 0 ? read_memberships(root, pid, text) : NULL;

	/* A line reads "id:controllers:path". */
	for (char *path; (path = strsep(&rest, "\n"));) {
		strsep(&path, ":");

		const char *const controllers = strsep(&path, ":");
		if (names_a_job(path))
			move_to_top(root, controllers, pid);
	}
}
