#include "cli/monitor/run.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <syslog.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/words.h"

struct entry {
	const char *path;
	const char *lines;
};

unsigned gp_run_time_left(const struct gp_run *run, enum gp_deadline deadline, unsigned most_ms)
{
	const uint64_t spent_ms = gp_now_ms() - run->start_ms;

	return spent_ms < deadline ? MIN(deadline - (unsigned)spent_ms, most_ms) : 1;
}

static struct gp_span next_line(const char **rest)
{
	const struct gp_span line = {*rest, strcspn(*rest, "\n")};

	*rest += line.length + (line.start[line.length] == '\n');
	return line;
}

static bool write_entry(struct gp_child *child, const void *input, void *result,
			struct gpupod_error *error)
{
	const struct entry *const entry = input;
	const int fd = *entry->path ? open(entry->path, O_WRONLY | O_APPEND | O_NOCTTY) : -1;
	char stamp[32];

	(void)child;
	(void)result;
	(void)error;
	strftime(stamp, sizeof(stamp), "%FT%T", localtime(&(time_t){time(NULL)}));
	for (const char *rest = entry->lines; *rest;) {
		const struct gp_span line = next_line(&rest);

		if (!*entry->path)
			syslog(LOG_DAEMON | LOG_WARNING, "%.*s", GP_SPAN(line));
		else if (fd >= 0)
			dprintf(fd, "[%s] gpupod: %.*s\n", stamp, GP_SPAN(line));
	}
	return true;
}

void gp_run_log(const struct gp_run *run, const char *lines)
{
	const struct gp_child_work work = {
		.first = {"the log", 0, gp_run_time_left(run, GP_LOGGING_MS, GP_READ_LIMIT_MS)},
		.run = write_entry,
		.input = &(struct entry){run->slurmd.log, lines},
	};
	struct gpupod_error ignored;

	/* After a launch, the plugin logs what it reads from standard error. */
	if (*lines && !run->after_stopped_launch)
		gp_child_run(NULL, &work, NULL, NULL, &ignored);
	for (const char *rest = lines; *rest;) {
		const struct gp_span line = next_line(&rest);

		fprintf(stderr, "gpupod: %.*s\n", GP_SPAN(line));
	}
}
