#include "spank/cpuset.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/words.h"

#define MOST_BYTES 8192

/* slurmstepd is in JOB/step_N/slurm, and the limit is on JOB/step_N/user. */
static bool find_files(char job[PATH_MAX], char step[PATH_MAX])
{
	struct gp_text own = {0};
	struct gpupod_error ignored;
	struct gp_span path;
	const bool has_v2 =
		gp_file_read(AT_FDCWD, "/proc/self/cgroup", MOST_BYTES, &own, &ignored) &&
		gp_find_field(gp_text_string(&own), "0::", &path);
	const char *const name = has_v2 ? memmem(path.start, path.length, "/step_", 6) : NULL;
	const bool found =
		name &&
		snprintf(job, PATH_MAX, "/sys/fs/cgroup%.*s/cpuset.cpus", (int)(name - path.start),
			 path.start) < PATH_MAX &&
		snprintf(step, PATH_MAX, "/sys/fs/cgroup%.*s/user/cpuset.cpus",
			 (int)(strchrnul(name + 1, '/') - path.start), path.start) < PATH_MAX;

	gp_text_free(&own);
	return found;
}

static bool read_limit(const char *path, struct gp_text *cpus)
{
	struct gpupod_error ignored;

	return gp_file_read(AT_FDCWD, path, MOST_BYTES, cpus, &ignored) &&
	       !gp_list_is_empty(cpus->data);
}

/* Before Linux 6.2, a new cpuset replaces the masks of the processes in it. */
static void write_limit(const char *path, const struct gp_text *cpus, pid_t task)
{
	const int fd = open(path, O_WRONLY | O_CLOEXEC);
	cpu_set_t mask;

	if (fd < 0)
		return;
	if (sched_getaffinity(task, sizeof(mask), &mask) == 0 &&
	    write(fd, cpus->data, cpus->length) > 0)
		sched_setaffinity(task, sizeof(mask), &mask);
	close(fd);
}

void gp_cpuset_widen(pid_t task)
{
	struct gp_text job_cpus = {0};
	struct gp_text step_cpus = {0};
	char job[PATH_MAX];
	char step[PATH_MAX];

	if (find_files(job, step) && read_limit(job, &job_cpus) && read_limit(step, &step_cpus) &&
	    strcmp(job_cpus.data, step_cpus.data) != 0)
		write_limit(step, &job_cpus, task);
	gp_text_free(&job_cpus);
	gp_text_free(&step_cpus);
}

/* The kernel trims a mask to the cpuset, of either version. */
bool gp_cpuset_allows(const cpu_set_t *cpus)
{
	cpu_set_t before;
	cpu_set_t granted;

	if (sched_getaffinity(0, sizeof(before), &before) < 0 ||
	    sched_setaffinity(0, sizeof(*cpus), cpus) < 0)
		return false;
	sched_getaffinity(0, sizeof(granted), &granted);
	sched_setaffinity(0, sizeof(before), &before);
	return CPU_EQUAL(&granted, cpus);
}
