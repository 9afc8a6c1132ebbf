#include "common/os/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/hash.h"
#include "common/os/detach.h"

/*
 * The parent looks at the child's stage this often. It is also the limit of a stage when another
 * of that name has just stalled, as they then wait for the same lock or server.
 */
#define TICK_MS 250

/* How long a killed child is given to go, so that it leaves no zombie in the usual case. */
#define DYING_MS 100

/* The memory that parent and child share. */
struct progress {
	_Atomic uint64_t stage; /* its id */
	_Atomic uint64_t name;  /* a hash */
	atomic_uint limit_ms;
	atomic_uint starts; /* how often the time has started anew */
	bool finished;
	bool succeeded;
	size_t text_length;
	struct gpupod_error error;
};

/* The parent's state, of which each child gets a copy. */
struct gp_child {
	const struct gp_host *host;
	const struct gp_child_work *work;
	struct progress *progress;
	uint64_t first_stage;
	uint64_t stalled_name;
	struct gp_stalls remembered;
	struct gp_stalls stalled; /* to be skipped, as are the crashed */
	struct gp_stalls crashed;
	void *result; /* these two are the child's answer */
	struct gp_text text;
};

enum ending {
	FINISHED,
	CRASHED,
	STALLED,
	BROKEN, /* for a cause of the parent's, which `error` gives */
};

static bool retries(const struct gp_child *child)
{
	return child->host && child->host->retries;
}

static void end_stage(const struct gp_child *child)
{
	if (retries(child) && gp_stalls_hold(&child->remembered, child->progress->stage))
		gp_stalls_forget(&child->host->root, child->progress->stage);
}

void gp_child_renew(struct gp_child *child, unsigned limit_ms)
{
	child->progress->starts++;
	child->progress->limit_ms = limit_ms;
}

bool gp_child_stage(struct gp_child *child, struct gp_stage stage, struct gpupod_error *error)
{
	const uint64_t name = gp_hash_string(child->work->first.key, stage.name);
	const uint64_t id = gp_hash(name, &stage.key, sizeof(stage.key)) | 1;
	const unsigned limit_ms = stage.limit_ms ? stage.limit_ms : GP_READ_LIMIT_MS;

	if (gp_stalls_hold(&child->crashed, id))
		return gp_fail(error, "%s crashed", stage.name);
	if (gp_stalls_hold(&child->stalled, id) ||
	    (!retries(child) && gp_stalls_hold(&child->remembered, id)))
		return gp_fail(error, "%s did not answer within %g s", stage.name,
			       limit_ms / 1000.0);
	if (child->progress->stage)
		end_stage(child);
	gp_child_renew(child, name == child->stalled_name ? TICK_MS : limit_ms);
	child->progress->name = name;
	child->progress->stage = id;
	return true;
}

struct gp_text *gp_child_text(struct gp_child *child)
{
	return &child->text;
}

static bool send_all(int fd, const char *bytes, size_t size)
{
	for (ssize_t sent; size > 0; bytes += sent, size -= (size_t)sent) {
		sent = TEMP_FAILURE_RETRY(write(fd, bytes, size));
		if (sent < 0)
			return false;
	}
	return true;
}

static _Noreturn void be_child(struct gp_child *child, int pipe_end)
{
	const struct gp_host *const host = child->host;
	const struct gp_child_work *const work = child->work;
	struct progress *const progress = child->progress;
	void *const result = child->result = calloc(1, work->result_size + 1);

	gp_detach(host && !work->stays_in_cgroups ? &host->root : NULL, GP_CHILD_NAME);
	gp_drop_streams(pipe_end);

	const bool ran = result ? work->run(child, work->input, result, &progress->error)
				: gp_fail_memory(&progress->error);
	end_stage(child);
	progress->succeeded = ran && (!child->text.failed || gp_fail_memory(&progress->error));
	progress->text_length = child->text.length;
	progress->finished = true;
	if (progress->succeeded && send_all(pipe_end, result, work->result_size))
		send_all(pipe_end, child->text.data, child->text.length);
	/* Not exit(): the daemon's exit handlers and buffers are not the child's to run. */
	_exit(0);
}

struct answer {
	char *result;
	struct gp_text *text;
	size_t received;
};

/* Returns false once the pipe has closed, which happens when the child ends in any way. */
static bool receive(const struct gp_child *child, int fd, struct answer *answer)
{
	const size_t result_size = child->work->result_size;
	const bool to_result = answer->received < result_size;
	char block[4096];
	const ssize_t length =
		TEMP_FAILURE_RETRY(to_result ? read(fd, answer->result + answer->received,
						    result_size - answer->received)
					     : read(fd, block, sizeof(block)));

	if (length <= 0)
		return false;
	if (!to_result && answer->text)
		gp_text_append(answer->text, block, (size_t)length);
	answer->received += (size_t)length;
	return true;
}

/* It adds up its own waits, so time for which the job was suspended does not count. */
static bool ends_in_time(const struct gp_child *child, int fd, struct answer *answer)
{
	const struct progress *const progress = child->progress;
	unsigned starts = progress->starts;
	uint64_t waited_ms = 0;

	/* A new limit must not be held against the time that was spent under the old one. */
	while (waited_ms < progress->limit_ms || starts != progress->starts) {
		const int tick_ms = (int)MIN(TICK_MS, progress->limit_ms);
		const uint64_t start_ms = gp_now_ms();

		if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, tick_ms) > 0 &&
		    !receive(child, fd, answer))
			return true;

		const unsigned now = progress->starts;
		waited_ms = now == starts ? waited_ms + MIN(gp_now_ms() - start_ms, TICK_MS) : 0;
		starts = now;
	}
	return false;
}

void gp_child_kill(pid_t pid, int fd)
{
	kill(pid, SIGKILL);
	if (poll(&(struct pollfd){.fd = fd}, 1, DYING_MS) > 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

/* Returns the child's id, and in `fd` the pipe from it; or -1, with errno set. */
static pid_t start(struct gp_child *child, int *fd)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;

	const pid_t pid = fork();
	const int cause = errno;

	if (pid == 0)
		be_child(child, ends[1]);
	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	*fd = ends[0];
	errno = cause;
	return pid;
}

static enum ending attempt(struct gp_child *child, struct answer *answer,
			   struct gpupod_error *error)
{
	const struct progress *const progress = child->progress;
	int fd;
	const pid_t pid = start(child, &fd);

	if (pid < 0) {
		gp_fail(error, "cannot start a process to read %s: %s", child->work->first.name,
			strerror(errno));
		return BROKEN;
	}

	const bool has_ended = ends_in_time(child, fd, answer);
	if (has_ended)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	else
		gp_child_kill(pid, fd);
	close(fd);
	if (!progress->finished)
		return has_ended ? CRASHED : STALLED;
	if (!progress->succeeded)
		*error = progress->error;
	else if (answer->received != child->work->result_size + progress->text_length)
		gp_fail(error, "the answer about %s was cut short", child->work->first.name);
	else if (answer->text && answer->text->failed)
		gp_fail_memory(error);
	else
		return FINISHED;
	return BROKEN;
}

static void skip_from_now_on(struct gp_child *child, enum ending ending)
{
	const struct gp_stall stall = {.id = child->progress->stage, .uptime_s = gp_uptime_s()};

	gp_stalls_add(ending == STALLED ? &child->stalled : &child->crashed, stall);
	if (ending != STALLED)
		return;
	child->stalled_name = child->progress->name;
	if (child->host && child->host->in_step)
		gp_task_stalls_note(child->host->in_step, stall);
	else if (child->host)
		gp_stalls_remember(&child->host->root, stall);
}

static enum gp_child_outcome supervise(struct gp_child *child, struct answer *answer,
				       struct gpupod_error *error)
{
	for (unsigned attempts = 0; attempts < GP_MAX_STALLS; attempts++) {
		child->progress->stage = 0;
		if (!gp_child_stage(child, child->work->first, error))
			return gp_stalls_hold(&child->crashed, child->first_stage)
				       ? GP_CHILD_FAILED
				       : GP_CHILD_TIMED_OUT;
		child->first_stage = child->progress->stage;

		const enum ending ending = attempt(child, answer, error);
		if (ending == FINISHED || ending == BROKEN)
			return ending == FINISHED ? GP_CHILD_DONE : GP_CHILD_FAILED;
		skip_from_now_on(child, ending);
	}
	gp_fail(error, "too many reads of %s failed", child->work->first.name);
	return GP_CHILD_FAILED;
}

enum gp_child_outcome gp_child_run(const struct gp_host *host, const struct gp_child_work *work,
				   void *result, struct gp_text *text, struct gpupod_error *error)
{
	struct gp_child child = {
		.host = host,
		.work = work,
		.first_stage = 1,
		.progress = mmap(NULL, sizeof(struct progress), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0),
	};

	if (child.progress == MAP_FAILED) {
		gp_fail_memory(error);
		return GP_CHILD_FAILED;
	}
	if (host)
		gp_stalls_load(&host->root, &child.remembered);

	const enum gp_child_outcome outcome =
		supervise(&child, &(struct answer){.result = result, .text = text}, error);
	munmap(child.progress, sizeof(*child.progress));
	return outcome;
}
