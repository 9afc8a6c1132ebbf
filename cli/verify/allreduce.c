#include "cli/verify/allreduce.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/verify/wire.h"
#include "common/base/error.h"

/* The exit status of a program whose libraries cannot be loaded. */
#define NOT_LOADED 127

static void GP_PRINTF(3, 4)
	give_up(struct gp_nccl_state *state, enum gp_nccl_stage stage, const char *format, ...)
{
	va_list arguments;

	state->stage = stage;
	va_start(arguments, format);
	vsnprintf(state->cause, sizeof(state->cause), format, arguments);
	va_end(arguments);
}

/* It does not wait: a process that is stuck in the GPU driver cannot end, even when killed. */
void gp_allreduce_stop(struct gp_allreduce *allreduce)
{
	if (!allreduce->pid)
		return;
	kill(allreduce->pid, SIGKILL);
	close(allreduce->fd);
	allreduce->pid = 0;
}

static void await_answer(struct gp_allreduce *allreduce, double limit_s)
{
	struct gp_nccl_state answer;

	if (gp_wire_receive(allreduce->fd, &answer, sizeof(answer), gp_now() + limit_s)) {
		*allreduce->state = answer;
		return;
	}

	const bool late = errno == ETIMEDOUT;
	const pid_t pid = allreduce->pid;
	int status = 0;

	gp_allreduce_stop(allreduce);
	if (late || waitpid(pid, &status, 0) < 0)
		give_up(allreduce->state, GP_NCCL_FAILED, "no result within %g s", limit_s);
	else if (WIFSIGNALED(status))
		give_up(allreduce->state, GP_NCCL_FAILED, "the all-reduce program died: %s",
			strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status) == NOT_LOADED)
		give_up(allreduce->state, GP_NCCL_ABSENT,
			"the libraries of NCCL and CUDA cannot be loaded");
	else
		give_up(allreduce->state, GP_NCCL_FAILED,
			"the all-reduce program ended with status %d", WEXITSTATUS(status));
}

/* Returns an errno value. NCCL prints on standard output, which must hold only the report. */
static int spawn(pid_t *pid, const char *program, const char *role, int socket_fd)
{
	char *const arguments[] = {(char *)program, (char *)role, NULL};
	posix_spawn_file_actions_t actions;
	int cause = posix_spawn_file_actions_init(&actions);

	if (!cause)
		cause = posix_spawn_file_actions_adddup2(&actions, socket_fd, STDIN_FILENO);
	if (!cause)
		cause = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	if (!cause)
		cause = posix_spawn(pid, program, &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	return cause;
}

void gp_allreduce_start(struct gp_allreduce *allreduce, const char *program, bool first_node,
			double limit_s)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
		give_up(allreduce->state, GP_NCCL_FAILED, "socketpair: %s", strerror(errno));
		return;
	}

	const int cause = spawn(&allreduce->pid, program,
				first_node ? GP_NCCL_LEAD : GP_NCCL_FOLLOW, ends[1]);
	close(ends[1]);
	allreduce->fd = ends[0];
	if (!cause) {
		await_answer(allreduce, limit_s);
		return;
	}
	close(ends[0]);
	allreduce->pid = 0;
	if (cause == ENOENT && strcmp(program, GP_NCCL_PROGRAM) == 0)
		give_up(allreduce->state, GP_NCCL_ABSENT, "gpupod was built without NCCL");
	else
		give_up(allreduce->state, GP_NCCL_FAILED, "cannot run %s: %s", program,
			strerror(cause));
}

void gp_allreduce_run(struct gp_allreduce *allreduce, const struct gp_nccl_job *job, double limit_s)
{
	if (!allreduce->pid)
		return;
	/* If the program has gone, the wait for its answer finds out why. */
	gp_wire_send(allreduce->fd, job, sizeof(*job), gp_now() + limit_s);
	await_answer(allreduce, limit_s);
}
