#include "cli/verify/rail.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/verify/pattern.h"

#define BUFFER_BYTES (GP_WRITES_PER_BUFFER * GP_WRITE_BYTES)

/* A packet is resent after 4.096 µs * 2^18, about a second, and given up after seven tries. */
#define RESEND_EXPONENT 18
#define RESEND_COUNT 7

struct buffers {
	uint64_t sent[BUFFER_BYTES / sizeof(uint64_t)];
	uint64_t received[BUFFER_BYTES / sizeof(uint64_t)];
};

struct gp_rail {
	struct gp_path path;
	struct ibv_context *context;
	struct ibv_pd *domain;
	struct ibv_comp_channel *channel;
	struct ibv_cq *completions;
	struct buffers *buffers;
	struct ibv_mr *region;
	struct ibv_qp *pairs[2];         /* by direction */
	struct gp_rail_address peers[2]; /* likewise */
};

static bool fail_call(const char *call, int cause, struct gpupod_error *error)
{
	struct rlimit memlock;

	if (cause == ENOMEM && getrlimit(RLIMIT_MEMLOCK, &memlock) == 0 &&
	    memlock.rlim_cur != RLIM_INFINITY)
		return gp_fail(error,
			       "%s: %s; the memlock limit is %llu KiB, and should be unlimited",
			       call, strerror(cause), (unsigned long long)memlock.rlim_cur >> 10);
	return gp_fail(error, "%s: %s", call, strerror(cause));
}

static bool open_device(struct gp_rail *rail, const char *name, struct gpupod_error *error)
{
	struct ibv_device **const devices = ibv_get_device_list(NULL);

	gp_fail(error, "libibverbs does not list it: its provider library or its file in "
		       "/dev/infiniband is missing");
	if (!devices)
		return false;
	for (struct ibv_device **device = devices; *device; device++) {
		if (strcmp(ibv_get_device_name(*device), name) == 0 &&
		    !(rail->context = ibv_open_device(*device)))
			fail_call("ibv_open_device", errno, error);
	}
	ibv_free_device_list(devices);
	return rail->context;
}

static bool create_queues(struct gp_rail *rail, struct gpupod_error *error)
{
	if (!(rail->domain = ibv_alloc_pd(rail->context)))
		return fail_call("ibv_alloc_pd", errno, error);
	if (!(rail->channel = ibv_create_comp_channel(rail->context)) ||
	    fcntl(rail->channel->fd, F_SETFL, O_NONBLOCK) < 0)
		return fail_call("ibv_create_comp_channel", errno, error);
	/* When one write fails, all that wait behind it complete too. */
	if (!(rail->completions =
		      ibv_create_cq(rail->context, GP_MAX_WRITES, NULL, rail->channel, 0)))
		return fail_call("ibv_create_cq", errno, error);
	return true;
}

static bool create_pair(struct gp_rail *rail, enum gp_direction direction,
			struct gpupod_error *error)
{
	struct ibv_qp_init_attr shape = {
		.qp_type = IBV_QPT_RC,
		.send_cq = rail->completions,
		.recv_cq = rail->completions,
		.cap = {.max_send_wr = direction == GP_SENDING ? GP_MAX_WRITES : 1,
			.max_recv_wr = 1,
			.max_send_sge = 1,
			.max_recv_sge = 1},
	};
	struct ibv_qp_attr initial = {
		.qp_state = IBV_QPS_INIT,
		.port_num = rail->path.port,
		.qp_access_flags = direction == GP_RECEIVING ? IBV_ACCESS_REMOTE_WRITE : 0,
	};

	if (!(rail->pairs[direction] = ibv_create_qp(rail->domain, &shape)))
		return fail_call("ibv_create_qp", errno, error);

	const int cause =
		ibv_modify_qp(rail->pairs[direction], &initial,
			      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	return !cause || fail_call("ibv_modify_qp", cause, error);
}

static bool create_buffers(struct gp_rail *rail, const cpu_set_t *numa_nodes, uint64_t seed,
			   struct gpupod_error *error)
{
	void *const memory = mmap(NULL, sizeof(struct buffers), PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return gp_fail_memory(error);
	rail->buffers = memory;
	/* Memory on the other socket would make a sound rail look slow. */
	syscall(SYS_mbind, memory, sizeof(struct buffers), MPOL_PREFERRED, numa_nodes, CPU_SETSIZE,
		0);
	gp_pattern_fill(rail->buffers->sent, GP_LENGTH(rail->buffers->sent), seed);
	rail->region = ibv_reg_mr(rail->domain, memory, sizeof(struct buffers),
				  IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
					  IBV_ACCESS_RELAXED_ORDERING);
	return rail->region || fail_call("ibv_reg_mr", errno, error);
}

struct gp_rail *gp_rail_open(const struct gp_machine *machine, const struct gp_port *port,
			     struct gp_traffic traffic, struct gp_rail_address *address,
			     struct gpupod_error *error)
{
	struct gp_rail *const rail = calloc(1, sizeof(*rail));
	cpu_set_t numa_nodes;

	if (!rail) {
		gp_fail_memory(error);
		return NULL;
	}
	gp_machine_numa_nodes(machine, port->pci.domains, &numa_nodes);
	getrandom(&address->seed, sizeof(address->seed), GRND_NONBLOCK);
	if (!open_device(rail, port->device, error) ||
	    !gp_path_find(rail->context, (uint8_t)port->number, traffic, &rail->path, error) ||
	    !create_queues(rail, error) || !create_pair(rail, GP_SENDING, error) ||
	    !create_pair(rail, GP_RECEIVING, error) ||
	    !create_buffers(rail, &numa_nodes, address->seed, error)) {
		gp_rail_close(rail);
		return NULL;
	}
	gp_path_publish(&rail->path, address);
	address->sending_qp = rail->pairs[GP_SENDING]->qp_num;
	address->receiving_qp = rail->pairs[GP_RECEIVING]->qp_num;
	address->key = rail->region->rkey;
	address->buffer = (uintptr_t)rail->buffers->received;
	return rail;
}

void gp_rail_close(struct gp_rail *rail)
{
	if (!rail)
		return;
	for (size_t i = 0; i < GP_LENGTH(rail->pairs); i++) {
		if (rail->pairs[i])
			ibv_destroy_qp(rail->pairs[i]);
	}
	if (rail->region)
		ibv_dereg_mr(rail->region);
	if (rail->buffers)
		munmap(rail->buffers, sizeof(*rail->buffers));
	if (rail->completions)
		ibv_destroy_cq(rail->completions);
	if (rail->channel)
		ibv_destroy_comp_channel(rail->channel);
	if (rail->domain)
		ibv_dealloc_pd(rail->domain);
	if (rail->context)
		ibv_close_device(rail->context);
	free(rail);
}

bool gp_rail_connect(struct gp_rail *rail, enum gp_direction direction,
		     const struct gp_rail_address *peer, struct gpupod_error *error)
{
	const int to_receive = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			       IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	const int to_send = IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			    IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC;
	struct ibv_qp *const pair = rail->pairs[direction];
	struct ibv_qp_attr attributes = {
		.qp_state = IBV_QPS_RTR,
		.dest_qp_num = direction == GP_SENDING ? peer->receiving_qp : peer->sending_qp,
		.timeout = RESEND_EXPONENT,
		.retry_cnt = RESEND_COUNT,
	};

	rail->peers[direction] = *peer;
	gp_path_aim(&rail->path, peer, &attributes);

	int cause = ibv_modify_qp(pair, &attributes, to_receive);
	/* On RoCE that finds the peer's MAC address, and the kernel gives ARP only a second. */
	if (cause == ETIMEDOUT)
		cause = ibv_modify_qp(pair, &attributes, to_receive);
	if (cause)
		return gp_fail(error, "no path to the peer (ibv_modify_qp: %s)", strerror(cause));
	attributes.qp_state = IBV_QPS_RTS;
	cause = ibv_modify_qp(pair, &attributes, to_send);
	return !cause || fail_call("ibv_modify_qp", cause, error);
}

bool gp_rail_write(struct gp_rail *rail, unsigned count, struct gpupod_error *error)
{
	const struct gp_rail_address *const peer = &rail->peers[GP_SENDING];
	int cause = ibv_req_notify_cq(rail->completions, 0);

	for (unsigned i = 0; i < count && !cause; i++) {
		const size_t offset = i % GP_WRITES_PER_BUFFER * GP_WRITE_BYTES;
		struct ibv_sge source = {(uintptr_t)rail->buffers->sent + offset, GP_WRITE_BYTES,
					 rail->region->lkey};
		struct ibv_send_wr write = {
			.opcode = IBV_WR_RDMA_WRITE,
			.sg_list = &source,
			.num_sge = 1,
			.send_flags = i + 1 == count ? IBV_SEND_SIGNALED : 0,
			.wr.rdma = {peer->buffer + offset, peer->key},
		};
		struct ibv_send_wr *refused;

		cause = ibv_post_send(rail->pairs[GP_SENDING], &write, &refused);
	}
	return !cause || fail_call("ibv_post_send", cause, error);
}

struct pollfd gp_rail_watch(const struct gp_rail *rail)
{
	return (struct pollfd){.fd = rail->channel->fd, .events = POLLIN};
}

enum gp_progress gp_rail_progress(struct gp_rail *rail, struct gpupod_error *error)
{
	struct ibv_wc completion;
	struct ibv_cq *queue;
	void *context;

	if (ibv_get_cq_event(rail->channel, &queue, &context) == 0) {
		ibv_ack_cq_events(queue, 1);
	} else if (errno != EAGAIN) {
		fail_call("ibv_get_cq_event", errno, error);
		return GP_WRITES_FAILED;
	}

	const int found = ibv_poll_cq(rail->completions, 1, &completion);
	if (found == 0)
		return GP_WRITES_PENDING;
	if (found > 0 && completion.status == IBV_WC_SUCCESS)
		return GP_WRITES_DONE;
	gp_fail(error, "%s",
		found < 0 ? "ibv_poll_cq failed" : ibv_wc_status_str(completion.status));
	return GP_WRITES_FAILED;
}

uint32_t gp_rail_compare(const struct gp_rail *rail)
{
	return gp_pattern_compare(rail->buffers->received, GP_LENGTH(rail->buffers->received),
				  rail->peers[GP_RECEIVING].seed);
}
