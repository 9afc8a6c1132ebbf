#include "common/health/read/verbs.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/os/cache.h"
#include "common/os/library.h"

/* Linking the library would slow every step, so only the child loads it. */
struct verbs {
	struct ibv_device **(*list)(int *count);
	struct ibv_context *(*open)(struct ibv_device *device);
	int (*query_port)(struct ibv_context *context, uint8_t port, struct ibv_port_attr *answer);
	struct ibv_pd *(*new_domain)(struct ibv_context *context);
	struct ibv_mr *(*register_dmabuf)(struct ibv_pd *domain, uint64_t offset, size_t length,
					  uint64_t iova, int fd, int access);
	struct ibv_device **devices;
};

/* The child's exit releases all that it opens. */
static bool load(struct verbs *verbs, struct gpupod_error *error)
{
	const struct gp_symbol symbols[] = {
		{"ibv_get_device_list", &verbs->list, false},
		{"ibv_open_device", &verbs->open, false},
		{"ibv_query_port", &verbs->query_port, false},
		{"ibv_alloc_pd", &verbs->new_domain, false},
		{"ibv_reg_dmabuf_mr", &verbs->register_dmabuf, false},
		{0},
	};

	if (!gp_library_load("libibverbs.so.1", symbols, error))
		return false;
	verbs->devices = verbs->list(NULL);
	return verbs->devices || gp_fail(error, "cannot list the RDMA devices");
}

static struct ibv_context *open_device(const struct verbs *verbs, const struct gp_port *port)
{
	for (struct ibv_device **device = verbs->devices; *device; device++) {
		if (strcmp((*device)->name, port->device) == 0)
			return verbs->open(*device);
	}
	return NULL;
}

/* As NCCL does: a driver that supports DMA-BUF gets far enough to refuse the descriptor. */
static bool ask_dmabuf(struct gp_child *child, const void *port, void *output,
		       struct gpupod_error *error)
{
	enum gp_answer *const supported = output;
	struct verbs verbs;

	(void)child;
	if (!load(&verbs, error))
		return false;

	struct ibv_context *const context = open_device(&verbs, port);
	struct ibv_pd *const domain = context ? verbs.new_domain(context) : NULL;
	if (!domain)
		return gp_fail(error, "cannot open the device");
	errno = 0;
	verbs.register_dmabuf(domain, 0, 0, 0, -1, 0);
	*supported = gp_answer_of(errno != EOPNOTSUPP && errno != EPROTONOSUPPORT);
	return true;
}

/* sysfs gives a device a new inode each time that its driver registers it. */
static uint64_t registration_of(const struct gp_root *root, const struct gp_port *port)
{
	const int fd = gp_root_open_file(root, "sys/class/infiniband/%s", port->device);
	struct stat status = {0};

	if (fd >= 0) {
		fstat(fd, &status);
		close(fd);
	}
	return status.st_ino;
}

enum gp_answer gp_verbs_has_dmabuf(const struct gp_node *node, const struct gp_port *port)
{
	enum gp_answer supported;
	const struct gp_cache_entry entry = {.name = "dmabuf",
					     .size = sizeof(supported),
					     .key = registration_of(&node->root, port)};
	const struct gp_child_work work = {.first = {"libibverbs", entry.key, 0},
					   .run = ask_dmabuf,
					   .input = port,
					   .result_size = sizeof(supported)};
	struct gpupod_error ignored;

	if (gp_cache_load(&node->root, &entry, &supported))
		return supported;
	if (gp_child_run(node->host, &work, &supported, NULL, &ignored) != GP_CHILD_DONE)
		return GP_UNKNOWN;
	gp_cache_store(&node->root, &entry, &supported);
	return supported;
}

static bool ask_mtus(struct gp_child *child, const void *input, void *output,
		     struct gpupod_error *error)
{
	const struct gp_scope *const scope = input;
	unsigned *const mtus = output;
	struct verbs verbs;

	(void)child;
	if (!load(&verbs, error))
		return false;
	gp_for_each_roce_rail (i, scope) {
		const struct gp_port *const port = &scope->node->ports.items[i];
		struct ibv_context *const context = open_device(&verbs, port);
		struct ibv_port_attr answer = {0};

		if (context && verbs.query_port(context, (uint8_t)port->number, &answer) == 0 &&
		    answer.active_mtu >= IBV_MTU_256 && answer.active_mtu <= IBV_MTU_4096)
			mtus[i] = 128U << answer.active_mtu;
	}
	return true;
}

void gp_verbs_mtus(const struct gp_scope *scope, unsigned mtus[GP_MAX_PORTS])
{
	const struct gp_child_work work = {.first = {.name = "libibverbs"},
					   .run = ask_mtus,
					   .input = scope,
					   .result_size = GP_MAX_PORTS * sizeof(*mtus)};
	struct gpupod_error ignored;

	if (gp_child_run(scope->node->host, &work, mtus, NULL, &ignored) != GP_CHILD_DONE)
		memset(mtus, 0, work.result_size);
}
