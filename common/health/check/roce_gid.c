/* roce-gid: whether each RoCE rail has a GID that routers pass. */
#include "common/health/check.h"
#include "common/health/read/gids.h"

static const struct gp_cause no_gid =
	GP_TOLD(FAIL, "give the rail's netdev an IPv4 address, and enable RoCE v2");
static const struct gp_cause only_ipv6 =
	GP_TOLD(WARN, "set NCCL_IB_ADDR_FAMILY=AF_INET6, or give the netdev an IPv4 address");
static const struct gp_cause empty_chosen_gid =
	GP_TOLD(FAIL, "unset NCCL_IB_GID_INDEX: NCCL 2.21 and later find the entry");
static const struct gp_cause unroutable_chosen_gid =
	GP_TOLD(WARN, "unset NCCL_IB_GID_INDEX: NCCL 2.21 and later find the entry");

static bool has_chosen_index(const struct gp_scope *scope)
{
	return gp_scope_has_roce(scope) && gp_scope_number(scope, "NCCL_IB_GID_INDEX", -1) >= 0;
}

static void read_chosen(const struct gp_scope *scope, void *result)
{
	enum gp_gid_kind *const kinds = result;
	const struct gp_node *const node = scope->node;
	const long index = gp_scope_number(scope, "NCCL_IB_GID_INDEX", -1);

	gp_for_each_roce_rail (i, scope) {
		kinds[i] = index < GP_MAX_GIDS ? gp_gid_read(&node->root, &node->ports.items[i],
							     (unsigned)index)
					       : GP_GID_EMPTY;
	}
}

static const struct gp_reading chosen_reading = {
	.what = "a rail's GID table",
	.size = sizeof(enum gp_gid_kind[GP_MAX_PORTS]),
	.read = read_chosen,
	.by = GP_USER,
	.is_needed = has_chosen_index,
};

static void judge_chosen_gid(const struct gp_scope *scope, const char *rail, struct gp_gid best,
			     enum gp_gid_kind chosen, struct gp_findings *findings)
{
	static const char *const kinds[] = {
		[GP_GID_EMPTY] = "an empty entry",
		[GP_GID_V1] = "a RoCE v1 entry, which routers drop",
		[GP_GID_V2_LINK_LOCAL] = "a link-local entry, which routers drop",
	};

	if (chosen != GP_GID_UNKNOWN && chosen < GP_GID_V2_IPV6 &&
	    gp_scope_chosen(scope, "NCCL_IB_GID_INDEX"))
		gp_found(findings,
			 chosen == GP_GID_EMPTY ? &empty_chosen_gid : &unroutable_chosen_gid, rail,
			 "NCCL_IB_GID_INDEX=%ld names %s; the RoCE v2 GID is at index %u",
			 gp_scope_number(scope, "NCCL_IB_GID_INDEX", -1), kinds[chosen],
			 best.index);
	else
		gp_found(findings, &gp_fine, rail, "RoCE v2 with IPv%d at index %u",
			 best.kind == GP_GID_V2_IPV4 ? 4 : 6, best.index);
}

static void judge_gid(const struct gp_scope *scope, const struct gp_port *port, struct gp_gid best,
		      enum gp_gid_kind chosen, struct gp_findings *findings)
{
	const struct gp_subject rail = gp_port_subject(port);
	const char *const family = gp_scope_setting(scope, "NCCL_IB_ADDR_FAMILY");
	const bool wants_ipv6 =
		chosen == GP_GID_V2_IPV6 || (family && strcmp(family, "AF_INET6") == 0);

	if (best.kind == GP_GID_UNKNOWN)
		gp_found(findings, &gp_unreadable, rail.text, "its GID table cannot be read");
	else if (best.kind < GP_GID_V2_IPV6)
		gp_found(findings, &no_gid, rail.text, "it has no RoCE v2 GID with an IP address");
	else if (best.kind == GP_GID_V2_IPV6 && !wants_ipv6)
		gp_found(findings, &only_ipv6, rail.text,
			 "its RoCE v2 GID, at index %u, is IPv6, and NCCL looks for IPv4",
			 best.index);
	else
		judge_chosen_gid(scope, rail.text, best, chosen, findings);
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	const enum gp_gid_kind *const chosen = gp_facts_get(facts, &chosen_reading);

	if (!gp_require_roce_rails(scope, findings))
		return;
	gp_for_each_roce_rail (i, scope)
		judge_gid(scope, &scope->node->ports.items[i], gp_gid_facts(facts)->rails[i].best,
			  chosen[i], findings);
}

const struct gp_check gp_roce_gid_check = {
	.id = "roce-gid",
	.concern = GP_RAILS,
	.readings = {&gp_gid_reading, &chosen_reading},
	.judge = judge,
};
