#include "spank/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <slurm/spank.h>

#include "common/base/clock.h"
#include "common/config/config.h"

#define MONITOR GP_SBIN_DIR "/gpupod-monitor"
#define LIMIT_MS 30000

/* slurmstepd has these from slurmd. */
static const char *const inherited[] = {"SLURM_CONF", "SLURMD_NODENAME", "LD_LIBRARY_PATH"};

static bool is_wanted;
static char *environment[GP_LENGTH(inherited) + 2] = {GP_STOPPED_LAUNCH_VARIABLE "=1"};
static char folder[PATH_MAX]; /* from which the plugin's relative paths start */

void gp_monitor_prepare(const struct gpupod_config *config)
{
	char **entry = &environment[1];

	is_wanted = strcmp(gpupod_config_get(config, "drain"), "yes") == 0;
	for (size_t i = 0; is_wanted && i < GP_LENGTH(inherited); i++) {
		const char *const value = getenv(inherited[i]);

		if (value)
			is_wanted = asprintf(entry++, "%s=%s", inherited[i], value) >= 0;
	}
	if (is_wanted && !getcwd(folder, sizeof(folder)))
		strcpy(folder, "/");
}

/*
 * At a job's end proctrack/linuxproc kills all that descend from slurmstepd and lack its name. So
 * the monitor starts only once its parent has gone. slurmstepd has threads: call nothing that
 * locks.
 */
static _Noreturn void start_orphan(int output)
{
	static const char failure[] = "gpupod: cannot run " MONITOR "\n";
	const pid_t parent = getpid();

	if (fork() != 0)
		_exit(0);
	setsid();
	while (getppid() == parent)
		poll(NULL, 0, 1);
	if (dup2(output, STDERR_FILENO) >= 0 && chdir(folder) == 0)
		execve(MONITOR, (char *[]){MONITOR, NULL}, environment);
	_exit(write(output, failure, sizeof(failure) - 1) < 0);
}

/* Returns false if the monitor has not closed the pipe in time. */
static bool read_to_end(int fd, struct gp_text *text)
{
	const uint64_t deadline_ms = gp_now_ms() + LIMIT_MS;
	char block[1024];

	for (uint64_t now_ms; (now_ms = gp_now_ms()) < deadline_ms;) {
		if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1,
			 (int)(deadline_ms - now_ms)) <= 0)
			continue;

		const ssize_t length = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block)));
		if (length <= 0)
			return true;
		gp_text_append(text, block, (size_t)length);
	}
	return false;
}

static void log_output(int fd)
{
	struct gp_text output = {0};
	const bool has_ended = read_to_end(fd, &output);
	char *rest = output.data;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		if (*line)
			slurm_info("%s", line);
	}
	if (!has_ended)
		slurm_info("gpupod: " MONITOR " has not ended within %d s", LIMIT_MS / 1000);
	gp_text_free(&output);
}

void gp_monitor_run(void)
{
	int ends[2];

	if (!is_wanted)
		return;
	if (pipe2(ends, O_CLOEXEC) < 0) {
		slurm_info("gpupod: cannot run " MONITOR ": %m");
		return;
	}

	const pid_t child = fork();
	if (child == 0)
		start_orphan(ends[1]);
	if (child < 0)
		slurm_info("gpupod: cannot run " MONITOR ": %m");
	else
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	close(ends[1]);
	log_output(ends[0]);
	close(ends[0]);
}
