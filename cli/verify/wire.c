#include "cli/verify/wire.h"

#include <errno.h>
#include <sys/socket.h>
#include <time.h>

double gp_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

bool gp_wait_ready(struct pollfd watches[], size_t count, double deadline)
{
	do {
		const double left = deadline - gp_now();

		if (poll(watches, count, left > 0 ? (int)(left * 1000) + 1 : 0) > 0)
			return true;
	} while (gp_now() < deadline);
	errno = ETIMEDOUT;
	return false;
}

/* Whether to try again after a send() or recv() that moved nothing. */
static bool may_retry(ssize_t result, struct pollfd watch, double deadline)
{
	if (result == 0 || errno == EPIPE)
		errno = ECONNRESET;
	return errno == EAGAIN && gp_wait_ready(&watch, 1, deadline);
}

bool gp_wire_send(int fd, const void *record, size_t size, double deadline)
{
	for (size_t done = 0; done < size;) {
		const ssize_t sent = send(fd, (const char *)record + done, size - done,
					  MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent > 0)
			done += (size_t)sent;
		else if (!may_retry(sent, (struct pollfd){.fd = fd, .events = POLLOUT}, deadline))
			return false;
	}
	return true;
}

bool gp_wire_receive(int fd, void *record, size_t size, double deadline)
{
	for (size_t done = 0; done < size;) {
		const ssize_t got = recv(fd, (char *)record + done, size - done, MSG_DONTWAIT);

		if (got > 0)
			done += (size_t)got;
		else if (!may_retry(got, (struct pollfd){.fd = fd, .events = POLLIN}, deadline))
			return false;
	}
	return true;
}
