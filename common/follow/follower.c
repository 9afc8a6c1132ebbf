#include "common/follow/follower.h"

#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/follow/workers.h"
#include "common/os/child.h"
#include "common/os/detach.h"
#include "common/os/exec_events.h"

/*
 * After each round it sleeps this long. A burst of short processes then wakes it seldom, and most
 * of them have ended before it would read them.
 */
#define PAUSE_MS 20

struct gp_follower {
	pid_t pid; /* 0 once it has been stopped */
	int events;
	int reports; /* the tasks' end of a socket, whose other end only the follower holds */
};

union attachments {
	struct cmsghdr aligned;
	char bytes[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof(int))];
};

/* The kernel adds the sender's id, as this process would name it. False once all have hung up. */
static bool receive_report(int reports, struct gp_followed_tasks *tasks, bool *has_more)
{
	struct gp_task_report report;
	union attachments attachments;
	struct msghdr message = {.msg_iov = &(struct iovec){&report, sizeof(report)},
				 .msg_iovlen = 1,
				 .msg_control = &attachments,
				 .msg_controllen = sizeof(attachments)};
	const ssize_t length = recvmsg(reports, &message, MSG_DONTWAIT);
	struct ucred sender = {0};
	int output = -1;

	*has_more = length == sizeof(report);
	if (!*has_more)
		return length < 0 && errno == EAGAIN;
	for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part;
	     part = CMSG_NXTHDR(&message, part)) {
		if (part->cmsg_type == SCM_CREDENTIALS)
			memcpy(&sender, CMSG_DATA(part), sizeof(sender));
		else if (part->cmsg_type == SCM_RIGHTS)
			memcpy(&output, CMSG_DATA(part), sizeof(output));
	}
	/* What little time it takes is not another job's. */
	if (gp_tasks_add(tasks, sender.pid, &report, output))
		sched_setaffinity(0, sizeof(report.step.cpus), &report.step.cpus);
	else if (output >= 0)
		close(output);
	return true;
}

/* A task reports before it starts anything, so reports are read after the events that need them. */
static bool run_round(struct gp_workers *workers, int events, int reports)
{
	pid_t pids[GP_EXEC_EVENTS_AT_ONCE];
	int count;

	do {
		count = gp_exec_events_read(events, pids);
		for (bool has_more = true; has_more;) {
			if (!receive_report(reports, &workers->tasks, &has_more))
				return false;
		}
		for (int i = 0; i < count; i++) {
			/* This is the cheapest way to learn that it has ended, or is another
			 * user's. */
			if (kill(pids[i], 0) == 0)
				gp_workers_examine(workers, pids[i]);
		}
		workers->may_have_missed |= count < 0;
	} while (count < 0 || count == GP_EXEC_EVENTS_AT_ONCE);
	if (workers->may_have_missed)
		gp_workers_search(workers);
	return true;
}

/* It holds a copy of a root daemon's memory, which the user must not be able to read. */
static bool become_user(uid_t user, gid_t group)
{
	return (geteuid() != 0 ||
		(setgroups(0, NULL) == 0 && setresgid(group, group, group) == 0)) &&
	       setresuid(user, user, user) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0;
}

static _Noreturn void be_follower(const struct gp_node *node, int events, int reports, uid_t user,
				  gid_t group)
{
	const struct gp_root *const root = &node->host->root;
	struct gp_workers *const workers = calloc(1, sizeof(*workers));
	struct pollfd sources[] = {{.fd = events, .events = POLLIN},
				   {.fd = reports, .events = POLLIN}};
	const int kept[] = {events, reports, root->fd};

	gp_detach(root, GP_FOLLOWER_NAME);
	gp_close_all_but(kept, GP_LENGTH(kept));
	if (workers && !gp_cgroup_is_a_jobs(root) && become_user(user, group)) {
		workers->node = node;
		workers->tasks.root = root;
		while (TEMP_FAILURE_RETRY(poll(sources, GP_LENGTH(sources), -1)) > 0 &&
		       run_round(workers, events, reports)) {
			usleep(PAUSE_MS * 1000);
			gp_workers_settle(workers);
		}
	}
	_exit(0);
}

static bool fork_follower(struct gp_follower *follower, const struct gp_node *node, uid_t user,
			  gid_t group, struct gpupod_error *error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return gp_fail(error, "cannot make a socket: %s", strerror(errno));
	setsockopt(ends[1], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
	follower->reports = ends[0];

	const pid_t pid = fork();
	if (pid == 0)
		be_follower(node, follower->events, ends[1], user, group);
	if (pid < 0)
		gp_fail(error, "cannot start a process: %s", strerror(errno));
	else
		follower->pid = pid;
	close(ends[1]);
	return pid > 0;
}

struct gp_follower *gp_follower_start(const struct gp_node *node, uid_t user, gid_t group,
				      struct gpupod_error *error)
{
	struct gp_follower *const follower = malloc(sizeof(*follower));

	if (!follower) {
		gp_fail_memory(error);
		return NULL;
	}
	*follower = (struct gp_follower){.events = gp_exec_events_open(error), .reports = -1};
	if (follower->events >= 0 && fork_follower(follower, node, user, group, error))
		return follower;
	if (follower->events >= 0)
		gp_exec_events_stop(follower->events);
	gp_follower_free(follower);
	return NULL;
}

bool gp_follower_report(const struct gp_follower *follower, const struct gp_task_report *report,
			struct gpupod_error *error)
{
	const int output = STDERR_FILENO;
	union attachments attachments = {.aligned = {.cmsg_len = CMSG_LEN(sizeof(output)),
						     .cmsg_level = SOL_SOCKET,
						     .cmsg_type = SCM_RIGHTS}};
	const struct msghdr message = {.msg_iov = &(struct iovec){(void *)report, sizeof(*report)},
				       .msg_iovlen = 1,
				       .msg_control = &attachments,
				       .msg_controllen = CMSG_SPACE(sizeof(output))};

	memcpy(CMSG_DATA(&attachments.aligned), &output, sizeof(output));
	return sendmsg(follower->reports, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0 ||
	       gp_fail(error, GP_FOLLOWER_NAME " does not answer: %s", strerror(errno));
}

void gp_follower_stop(struct gp_follower *follower)
{
	if (!follower || !follower->pid)
		return;
	gp_exec_events_stop(follower->events);
	/* The user can end it early. It may then have been reaped, and its id be another's. */
	if (poll(&(struct pollfd){.fd = follower->reports}, 1, 0) == 0)
		gp_child_kill(follower->pid, follower->reports);
	follower->pid = 0;
}

void gp_follower_free(struct gp_follower *follower)
{
	if (!follower)
		return;
	if (follower->events >= 0)
		close(follower->events);
	if (follower->reports >= 0)
		close(follower->reports);
	free(follower);
}
