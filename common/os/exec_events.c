#include "common/os/exec_events.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/array.h"

/* Room for some thousands of events. */
#define QUEUE_BYTES (2 << 20)

#define HEADER_AT NLMSG_HDRLEN
#define PAYLOAD_AT (HEADER_AT + sizeof(struct cn_msg))

/* The numbers of an enum that has moved between versions of the kernel's header. */
#define EVENT_ACK 0
#define EVENT_EXEC 2

/* The payload is not aligned, so its parts are copied in and out. */
struct message {
	char bytes[PAYLOAD_AT + sizeof(struct proc_event)];
};

static bool request(int events, enum proc_cn_mcast_op operation)
{
	const struct nlmsghdr outer = {.nlmsg_len = PAYLOAD_AT + sizeof(operation),
				       .nlmsg_type = NLMSG_DONE};
	const struct cn_msg header = {.id = {CN_IDX_PROC, CN_VAL_PROC},
				      .ack = (uint32_t)getpid(),
				      .len = sizeof(operation)};
	struct message message;

	memcpy(message.bytes, &outer, sizeof(outer));
	memcpy(message.bytes + HEADER_AT, &header, sizeof(header));
	memcpy(message.bytes + PAYLOAD_AT, &operation, sizeof(operation));
	return send(events, &message, outer.nlmsg_len, 0) > 0;
}

static struct proc_event event_in(const struct message *message)
{
	struct proc_event event;

	memcpy(&event, message->bytes + PAYLOAD_AT, sizeof(event));
	return event;
}

/* The kernel answers within send(), and ignores a caller in another namespace. */
static bool was_accepted(int events)
{
	struct message message = {0};
	struct cn_msg header;

	for (unsigned i = 0; i < 4096 && recv(events, &message, sizeof(message), 0) > 0; i++) {
		const struct proc_event event = event_in(&message);

		memcpy(&header, message.bytes + HEADER_AT, sizeof(header));
		if (event.what == EVENT_ACK && header.ack == (uint32_t)getpid() + 1) {
			errno = (int)event.event_data.ack.err;
			return errno == 0;
		}
	}
	errno = ECONNREFUSED;
	return false;
}

/* Forks and exits are dropped in the kernel, and wake nobody. */
static bool drop_other_events(int events)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, PAYLOAD_AT),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htonl(EVENT_EXEC), 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, EVENT_ACK, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, 0),
		BPF_STMT(BPF_RET | BPF_K, sizeof(struct message)),
	};
	const struct sock_fprog filter = {GP_LENGTH(code), code};

	return setsockopt(events, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) == 0;
}

int gp_exec_events_open(struct gpupod_error *error)
{
	const struct sockaddr_nl group = {.nl_family = AF_NETLINK, .nl_groups = CN_IDX_PROC};
	const int events =
		socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_CONNECTOR);

	if (events >= 0 && drop_other_events(events) &&
	    bind(events, (const struct sockaddr *)&group, sizeof(group)) == 0 &&
	    request(events, PROC_CN_MCAST_LISTEN) && was_accepted(events)) {
		setsockopt(events, SOL_SOCKET, SO_RCVBUFFORCE, &(int){QUEUE_BYTES}, sizeof(int));
		return events;
	}
	gp_fail(error, "the kernel does not report new processes here (%s)", strerror(errno));
	if (events >= 0)
		close(events);
	return -1;
}

int gp_exec_events_read(int events, pid_t pids[GP_EXEC_EVENTS_AT_ONCE])
{
	struct message messages[GP_EXEC_EVENTS_AT_ONCE];
	struct iovec buffers[GP_EXEC_EVENTS_AT_ONCE];
	struct mmsghdr headers[GP_EXEC_EVENTS_AT_ONCE];
	int count = 0;

	for (size_t i = 0; i < GP_EXEC_EVENTS_AT_ONCE; i++) {
		buffers[i] = (struct iovec){&messages[i], sizeof(messages[i])};
		headers[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &buffers[i], .msg_iovlen = 1}};
	}

	const int received = recvmmsg(events, headers, GP_EXEC_EVENTS_AT_ONCE, 0, NULL);
	for (int i = 0; i < received; i++) {
		const struct proc_event event = event_in(&messages[i]);

		if (event.what == EVENT_EXEC)
			pids[count++] = event.event_data.exec.process_tgid;
	}
	return received < 0 && errno == ENOBUFS ? -1 : count;
}

void gp_exec_events_stop(int events)
{
	request(events, PROC_CN_MCAST_IGNORE);
}
