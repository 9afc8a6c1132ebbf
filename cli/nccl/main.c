/* gpupod-allreduce, which `gpupod verify` starts on each node. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/nccl/reduce.h"
#include "common/base/text.h"

#define USAGE                                                                                      \
	"Usage: gpupod-allreduce --probe\n"                                                        \
	"Prints NCCL's version, and the interface on which it would start a job; needs no GPU.\n"  \
	"To run the all-reduce, use `srun gpupod verify` of the same version.\n"

/* NCCL's log, kept in memory. */
struct log {
	FILE *file;
	bool shown; /* the user set NCCL_DEBUG, and so expects to see it */
};

/* Call it before any function of NCCL's, which reads these variables once. */
static bool capture_log(struct log *log, struct gpupod_error *error)
{
	const char *const level = getenv("NCCL_DEBUG");
	const int fd = memfd_create("nccl.log", MFD_CLOEXEC);
	char path[32];

	log->shown = level && strcasecmp(level, "INFO") == 0;
	log->file = fd < 0 ? NULL : fdopen(fd, "r");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!log->file || setenv("NCCL_DEBUG_FILE", path, 1) || setenv("NCCL_DEBUG", "INFO", 1) ||
	    setenv("NCCL_DEBUG_SUBSYS", "INIT,NET,BOOTSTRAP,ENV", 1))
		return gp_fail(error, "cannot keep NCCL's log: %s", strerror(errno));
	return true;
}

/* The log's next line, or NULL if there is none yet. It is valid until the next call. */
static const char *next_line(const struct log *log)
{
	static char line[2048];

	if (!log->file)
		return NULL;
	clearerr(log->file);
	if (!fgets(line, sizeof(line), log->file))
		return NULL;
	if (log->shown)
		fputs(line, stderr);
	return line;
}

static enum gp_exit probe(void)
{
	struct gp_nccl_state state = {0};
	struct gpupod_error error;
	struct log log;
	const bool accepted = capture_log(&log, &error) && gp_reduce_prepare(&state, &error) &&
			      gp_reduce_make_id(&state.id, &error);

	printf("NCCL %s\nGPUs: %u\n", state.version, state.gpu_count);
	for (const char *line; (line = next_line(&log));) {
		const char *const bootstrap = strstr(line, "NCCL INFO Bootstrap");

		if (bootstrap)
			fputs(bootstrap + strlen("NCCL INFO "), stdout);
	}
	if (accepted)
		return GP_EXIT_FINE;
	fprintf(stderr, "gpupod-allreduce: %s\n", error.message);
	return GP_EXIT_CHECK_FAILED;
}

/* Sends the state, as having reached `stage` unless there is a failure. Returns whether it has. */
static bool answer(struct gp_nccl_state *state, const struct log *log, enum gp_nccl_stage stage,
		   const struct gpupod_error *failure)
{
	for (const char *line; (line = next_line(log));)
		state->connections[gp_nccl_line_path(line)]++;
	state->stage = failure ? GP_NCCL_FAILED : stage;
	if (failure)
		gp_copy_string(state->cause, sizeof(state->cause), failure->message);
	return send(STDIN_FILENO, state, sizeof(*state), MSG_NOSIGNAL) == sizeof(*state) &&
	       !failure;
}

/* `gpupod verify` keeps the time limits, and kills this process when it has what it needs. */
static void serve(bool first_node)
{
	struct gp_nccl_state state = {0};
	struct gp_nccl_job job;
	struct gpupod_error error;
	struct log log;
	bool fine = capture_log(&log, &error) && gp_reduce_prepare(&state, &error);

	if (fine && !state.gpu_count) {
		gp_copy_string(state.cause, sizeof(state.cause), "a node's first task sees no GPU");
		answer(&state, &log, GP_NCCL_ABSENT, NULL);
		return;
	}
	fine = fine && (!first_node || gp_reduce_make_id(&state.id, &error));
	if (!answer(&state, &log, GP_NCCL_READY, fine ? NULL : &error) ||
	    recv(STDIN_FILENO, &job, sizeof(job), MSG_WAITALL) != sizeof(job))
		return;
	fine = gp_reduce_run(&job, &state, &error);
	answer(&state, &log, GP_NCCL_DONE, fine ? NULL : &error);
	/* Other ranks may still be reading from this one. */
	recv(STDIN_FILENO, &job, sizeof(job), 0);
}

int main(int argc, char *argv[])
{
	const char *const role = argc == 2 ? argv[1] : "";

	if (strcmp(role, "--probe") == 0)
		return probe();
	if (strcmp(role, GP_NCCL_LEAD) != 0 && strcmp(role, GP_NCCL_FOLLOW) != 0) {
		fputs(USAGE, stderr);
		return GP_EXIT_BAD_INPUT;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	serve(strcmp(role, GP_NCCL_LEAD) == 0);
	return GP_EXIT_FINE;
}
