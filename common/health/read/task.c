/* What a task will find around it: its limit on locked memory, and the network interfaces. */
#include <ifaddrs.h>
#include <string.h>

#include "common/health/read/read.h"

static bool next_limit(const char **cursor, uint64_t *bytes)
{
	struct gpupod_error ignored;
	struct gp_span word;

	*bytes = GP_UNLIMITED;
	return gp_list_next(cursor, &word) &&
	       (gp_span_equals(word, "unlimited") ||
		gp_parse_number(word, 0, UINT64_MAX, bytes, &ignored));
}

/*
 * Slurm sets the soft limit after its plugins have run, to the one of the submitting shell if that
 * is passed on. One above the hard limit is lowered to it, or is refused if it has the prefix U,
 * which stands for --propagate.
 */
static void foresee_propagation(const char *request, uint64_t hard,
				struct gp_memlock_facts *memlock)
{
	const bool by_user = request[0] == 'U';
	const char *cursor = request + by_user;
	uint64_t bytes;

	if (!next_limit(&cursor, &bytes) || (by_user && bytes > hard))
		return;
	memlock->propagated = bytes < hard;
	memlock->bytes = bytes < hard ? bytes : hard;
}

void gp_read_memlock(const struct gp_scope *scope, struct gp_facts *facts)
{
	struct gp_memlock_facts *const memlock = &facts->memlock;
	char limits[4096];
	struct gp_span row;
	struct gp_span unit;
	uint64_t hard;

	if (!gp_root_read(&scope->node->root, limits, sizeof(limits), "proc/self/limits") ||
	    !gp_read_field(limits, "Max locked memory", &row))
		return;
	memlock->known = next_limit(&row.start, &memlock->bytes) && next_limit(&row.start, &hard) &&
			 gp_list_next(&row.start, &unit) && gp_span_equals(unit, "bytes");

	const char *const request =
		gp_environment_get(scope->user->environment, "SLURM_RLIMIT_MEMLOCK");
	if (memlock->known && scope->at_launch && request)
		foresee_propagation(request, hard, memlock);
}

static void add_interface(struct gp_interface_facts *interfaces, const char *name)
{
	for (unsigned i = 0; i < interfaces->count; i++) {
		if (strcmp(interfaces->names[i], name) == 0)
			return;
	}
	if (interfaces->count == GP_MAX_INTERFACES)
		interfaces->known = false;
	else
		gp_copy_string(interfaces->names[interfaces->count++], IF_NAMESIZE, name);
}

/* NCCL and UCX use only the interfaces that are running and have an address. */
static void ask_kernel(struct gp_interface_facts *interfaces)
{
	struct ifaddrs *all;

	if (getifaddrs(&all) < 0)
		return;
	interfaces->known = true;
	for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
		const int family = each->ifa_addr ? each->ifa_addr->sa_family : AF_UNSPEC;

		if ((family == AF_INET || family == AF_INET6) && each->ifa_flags & IFF_RUNNING)
			add_interface(interfaces, each->ifa_name);
	}
	freeifaddrs(all);
}

/* A capture has no addresses, so each interface that is not down is taken to have one. */
static void read_captured(const struct gp_root *root, struct gp_interface_facts *interfaces)
{
	struct gp_listing all;
	char state[32];

	interfaces->known = gp_root_list(root, &all, "sys/class/net");
	for (size_t i = 0; i < all.count; i++) {
		const char *const name = gp_listing_name(&all, i);

		if (!gp_root_read(root, state, sizeof(state), "sys/class/net/%s/operstate", name) ||
		    !strstr(state, "down"))
			add_interface(interfaces, name);
	}
	gp_listing_free(&all);
}

void gp_read_interfaces(const struct gp_scope *scope, struct gp_facts *facts)
{
	if (!gp_scope_chosen(scope, "NCCL_SOCKET_IFNAME") &&
	    !gp_scope_chosen(scope, "UCX_NET_DEVICES"))
		return;
	if (scope->node->source == GP_NODE_LIVE)
		ask_kernel(&facts->interfaces);
	else
		read_captured(&scope->node->root, &facts->interfaces);
}
