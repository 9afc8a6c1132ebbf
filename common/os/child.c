#include "common/os/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdalign.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"

/* How long a killed child is given to go, so that it leaves no zombie in the usual case. */
#define DYING_MS 200

/* The memory that parent and child share. */
struct reply {
	bool finished;
	bool succeeded;
	struct gpupod_error error;
	alignas(max_align_t) unsigned char result[];
};

/* Waits for the pipe to close, which happens when the child ends in any way. */
static bool ended_within(int fd, unsigned limit_ms)
{
	const uint64_t deadline = gp_now_ms() + limit_ms;
	struct pollfd watch = {.fd = fd, .events = POLLIN};

	for (int64_t left = limit_ms; left > 0; left = (int64_t)(deadline - gp_now_ms())) {
		if (poll(&watch, 1, (int)left) > 0)
			return true;
	}
	return false;
}

static _Noreturn void be_child(const struct gp_child_work *work, struct reply *reply)
{
	const int nowhere = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(nowhere, fd);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	reply->succeeded = work->run(work->input, reply->result, &reply->error);
	reply->finished = true;
	/* Not exit(): the daemon's exit handlers and buffers are not the child's to run. */
	_exit(0);
}

static enum gp_child_outcome supervise(const struct gp_child_work *work, struct reply *reply,
				       struct gpupod_error *error)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0) {
		gp_fail(error, "cannot start %s: %s", work->name, strerror(errno));
		return GP_CHILD_FAILED;
	}

	const pid_t child = fork();
	if (child == 0)
		be_child(work, reply);
	if (child < 0)
		gp_fail(error, "cannot start %s: %s", work->name, strerror(errno));
	close(ends[1]);

	const bool in_time = child < 0 || ended_within(ends[0], work->time_limit_ms);
	if (!in_time)
		kill(child, SIGKILL);
	if (child > 0 && (in_time || ended_within(ends[0], DYING_MS)))
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	close(ends[0]);

	if (!in_time) {
		gp_fail(error, "%s did not answer within %g s", work->name,
			work->time_limit_ms / 1000.0);
		return GP_CHILD_TIMED_OUT;
	}
	if (reply->finished && !reply->succeeded)
		*error = reply->error;
	else if (child > 0 && !reply->finished)
		gp_fail(error, "%s crashed", work->name);
	return reply->finished && reply->succeeded ? GP_CHILD_DONE : GP_CHILD_FAILED;
}

enum gp_child_outcome gp_child_run(const struct gp_child_work *work, void *result,
				   struct gpupod_error *error)
{
	const size_t size = sizeof(struct reply) + work->result_size;
	struct reply *const reply =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (reply == MAP_FAILED) {
		gp_fail_memory(error);
		return GP_CHILD_FAILED;
	}

	const enum gp_child_outcome outcome = supervise(work, reply, error);
	if (outcome == GP_CHILD_DONE)
		memcpy(result, reply->result, work->result_size);
	munmap(reply, size);
	return outcome;
}
