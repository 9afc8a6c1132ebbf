#include "cli/verify/rendezvous.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/verify/records.h"
#include "cli/verify/wire.h"

/* Above the ports that Linux gives to outgoing connections. */
#define FIRST_PORT 61000
#define PORT_COUNT 4500

/* How long a caller that says nothing can hold up the others. */
#define ANSWER_S 2
#define RETRY_MS 100

/* The host greets first, so that a node says nothing to another program that has the port. */
struct greeting {
	char program[32];
	uint32_t state_size;
	uint32_t job_id;
	uint32_t step_id;
	uint32_t node; /* the speaker's index; in the host's acceptance, the accepted node's */
};

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static struct greeting greeting_of(const struct gp_slurm_step *step, uint32_t node)
{
	return (struct greeting){"gpupod verify " PACKAGE_VERSION, sizeof(struct gp_node_state),
				 step->job_id, step->step_id, node};
}

static bool greet(int fd, const struct gp_slurm_step *step, uint32_t node, double deadline)
{
	const struct greeting greeting = greeting_of(step, node);

	return gp_wire_send(fd, &greeting, sizeof(greeting), deadline);
}

static bool hear(int fd, const struct gp_slurm_step *step, uint32_t *node, double deadline)
{
	struct greeting heard;

	if (!gp_wire_receive(fd, &heard, sizeof(heard), deadline))
		return false;
	*node = heard.node;

	const struct greeting expected = greeting_of(step, heard.node);
	errno = EPROTO;
	return memcmp(&heard, &expected, sizeof(heard)) == 0;
}

static uint32_t port_of(const struct gp_slurm_step *step, const struct gp_verify_settings *settings)
{
	return settings->port ? settings->port
			      : FIRST_PORT + (step->job_id * 61 + step->step_id) % PORT_COUNT;
}

static int open_socket(int family)
{
	const int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd >= 0) {
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	}
	return fd;
}

static bool is_loopback(const struct addrinfo *info)
{
	union address address;

	memcpy(&address, info->ai_addr, info->ai_addrlen);
	if (info->ai_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr);
	return ntohl(address.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/* Replaces `own` with the address from which this node would reach `peer`. Nothing is sent. */
static void face(const struct addrinfo *peer, uint32_t port, union address *own)
{
	const int fd = socket(peer->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return;
	if (connect(fd, peer->ai_addr, peer->ai_addrlen) == 0 &&
	    getsockname(fd, &own->any, &(socklen_t){sizeof(*own)}) == 0)
		own->v4.sin_port = htons((uint16_t)port); /* at the same place in both families */
	close(fd);
}

static bool find_own_address(const struct gp_slurm_step *step, uint32_t port, union address *own,
			     struct gpupod_error *error)
{
	struct addrinfo *const named = gp_slurm_node_address(step->names[0], port, error);

	if (!named)
		return false;
	memcpy(own, named->ai_addr, named->ai_addrlen);

	/* Debian's /etc/hosts gives a machine's own name an address that only it can reach. */
	struct addrinfo *const peer =
		is_loopback(named) ? gp_slurm_node_address(step->names[1], port, error) : NULL;
	if (peer && !is_loopback(peer))
		face(peer, port, own);
	if (peer)
		freeaddrinfo(peer);
	freeaddrinfo(named);
	return true;
}

static int listen_on(const struct gp_slurm_step *step, uint32_t port, struct gpupod_error *error)
{
	union address own = {0};

	if (!find_own_address(step, port, &own, error))
		return -1;

	const int fd = open_socket(own.any.sa_family);
	if (fd >= 0 && bind(fd, &own.any, sizeof(own)) == 0 && listen(fd, SOMAXCONN) == 0)
		return fd;
	gp_fail(error, "%s cannot listen on TCP port %u: %s; --port chooses another",
		step->names[0], port, strerror(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}

static bool admit(int listener, const struct gp_slurm_step *step, int fds[])
{
	const double deadline = gp_now() + ANSWER_S;
	const int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	uint32_t node;

	if (fd < 0)
		return false;
	if (greet(fd, step, 0, deadline) && hear(fd, step, &node, deadline) && node > 0 &&
	    node < step->node_count && fds[node] < 0 && greet(fd, step, node, deadline)) {
		fds[node] = fd;
		return true;
	}
	close(fd);
	return false;
}

/* The usual soft limit is 1024 descriptors, and each node takes one. */
static void allow_many_connections(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

bool gp_rendezvous_host(const struct gp_slurm_step *step, const struct gp_verify_settings *settings,
			int fds[], struct gpupod_error *error)
{
	const double deadline = gp_now() + settings->timeout_s;
	unsigned awaited = step->node_count - 1;

	for (unsigned i = 0; i < step->node_count; i++)
		fds[i] = -1;
	if (!awaited)
		return true;
	allow_many_connections();

	struct pollfd listener = {listen_on(step, port_of(step, settings), error), POLLIN, 0};
	if (listener.fd < 0)
		return false;
	while (awaited && gp_now() < deadline && gp_wait_ready(&listener, 1, deadline))
		awaited -= admit(listener.fd, step, fds);
	close(listener.fd);
	return true;
}

/* Returns the connection, or -1 with errno set. */
static int call(const struct addrinfo *host, const struct gp_slurm_step *step, double deadline)
{
	const int fd = open_socket(host->ai_family);
	uint32_t node;

	if (fd < 0)
		return -1;
	/* A connection that fails shows its cause when it is first read. */
	if ((connect(fd, host->ai_addr, host->ai_addrlen) == 0 || errno == EINPROGRESS) &&
	    hear(fd, step, &node, deadline) && greet(fd, step, step->own_index, deadline) &&
	    hear(fd, step, &node, deadline))
		return fd;

	const int cause = errno;
	close(fd);
	errno = cause;
	return -1;
}

int gp_rendezvous_join(const struct gp_slurm_step *step, const struct gp_verify_settings *settings,
		       struct gpupod_error *error)
{
	const double deadline = gp_now() + settings->timeout_s;
	const uint32_t port = port_of(step, settings);
	struct addrinfo *const addresses = gp_slurm_node_address(step->names[0], port, error);
	const struct addrinfo *host = addresses;
	int fd;

	if (!addresses)
		return -1;
	while ((fd = call(host, step, deadline)) < 0 && errno != EPROTO &&
	       gp_now() + RETRY_MS / 1000.0 < deadline) {
		host = host->ai_next ? host->ai_next : addresses;
		poll(NULL, 0, RETRY_MS);
	}
	if (fd < 0)
		gp_fail(error, "%s cannot reach %s on TCP port %u: %s",
			step->names[step->own_index], step->names[0], port,
			errno == EPROTO ? "another program, step or version of gpupod answers there"
					: strerror(errno));
	freeaddrinfo(addresses);
	return fd;
}
