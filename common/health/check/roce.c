/* roce-gid, roce-mtu and roce-pfc */
#include <string.h>
#include <sys/param.h>

#include "common/health/check/check.h"

#define JUMBO_MTU 9000
#define FULL_VERBS_MTU 4096
#define ROCE_HEADERS 96 /* what the kernel allows for, within the netdev's MTU */
#define RAISE_MTU "`ip link set NETDEV mtu BYTES` on every node, with jumbo frames on the switches"
#define ENABLE_PFC "`dcb pfc set dev NETDEV prio-pfc PRIORITY:on`, as on the switches"

static const struct gp_cause no_gid =
	GP_TOLD(FAIL, "give the rail's netdev an IPv4 address, and enable RoCE v2");
static const struct gp_cause only_ipv6 =
	GP_TOLD(WARN, "set NCCL_IB_ADDR_FAMILY=AF_INET6, or give the netdev an IPv4 address");
static const struct gp_cause empty_chosen_gid =
	GP_TOLD(FAIL, "unset NCCL_IB_GID_INDEX: NCCL 2.21 and later find the entry");
static const struct gp_cause unroutable_chosen_gid =
	GP_TOLD(WARN, "unset NCCL_IB_GID_INDEX: NCCL 2.21 and later find the entry");
static const struct gp_cause small_mtu = GP_TOLD(FAIL, RAISE_MTU);
static const struct gp_cause no_jumbo_frames = GP_QUIET(WARN, RAISE_MTU);
static const struct gp_cause pfc_below_profile = GP_TOLD(FAIL, ENABLE_PFC);
static const struct gp_cause no_pfc = GP_TOLD(WARN, ENABLE_PFC);
static const struct gp_cause lossy_class = GP_TOLD(
	WARN, "set NCCL_IB_TC, or NCCL_IB_SL without a DSCP table, to reach such a priority");

typedef void port_check(const struct gp_scope *scope, const struct gp_port *port,
			const struct gp_port_facts *facts, struct gp_findings *findings);

static void judge_each(port_check *judge, const struct gp_scope *scope,
		       const struct gp_facts *facts, struct gp_findings *findings)
{
	const struct gp_ports *const ports = &scope->node->ports;

	if (gp_scope_next_roce_rail(scope, 0) == ports->count)
		gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "no active RoCE rails");
	gp_for_each_roce_rail (i, scope)
		judge(scope, &ports->items[i], &facts->ports[i], findings);
}

static void judge_chosen_gid(const struct gp_scope *scope, const char *rail,
			     const struct gp_port_facts *facts, struct gp_findings *findings)
{
	static const char *const kinds[] = {
		[GP_GID_EMPTY] = "an empty entry",
		[GP_GID_V1] = "a RoCE v1 entry, which routers drop",
		[GP_GID_V2_LINK_LOCAL] = "a link-local entry, which routers drop",
	};
	const enum gp_gid_kind kind = facts->chosen_gid;

	if (kind != GP_GID_UNKNOWN && kind < GP_GID_V2_IPV6 &&
	    gp_scope_chosen(scope, "NCCL_IB_GID_INDEX"))
		gp_found(findings,
			 kind == GP_GID_EMPTY ? &empty_chosen_gid : &unroutable_chosen_gid, rail,
			 "NCCL_IB_GID_INDEX=%ld names %s; the RoCE v2 GID is at index %u",
			 gp_scope_number(scope, "NCCL_IB_GID_INDEX", -1), kinds[kind],
			 facts->best_gid_index);
	else
		gp_found(findings, &gp_fine, rail, "RoCE v2 with IPv%d at index %u",
			 facts->best_gid == GP_GID_V2_IPV4 ? 4 : 6, facts->best_gid_index);
}

static void judge_gid(const struct gp_scope *scope, const struct gp_port *port,
		      const struct gp_port_facts *facts, struct gp_findings *findings)
{
	const struct gp_subject rail = gp_port_subject(port);
	const char *const family = gp_scope_setting(scope, "NCCL_IB_ADDR_FAMILY");
	const bool wants_ipv6 =
		facts->chosen_gid == GP_GID_V2_IPV6 || (family && strcmp(family, "AF_INET6") == 0);

	if (facts->best_gid == GP_GID_UNKNOWN)
		gp_found(findings, &gp_unreadable, rail.text, "its GID table cannot be read");
	else if (facts->best_gid < GP_GID_V2_IPV6)
		gp_found(findings, &no_gid, rail.text, "it has no RoCE v2 GID with an IP address");
	else if (facts->best_gid == GP_GID_V2_IPV6 && !wants_ipv6)
		gp_found(findings, &only_ipv6, rail.text,
			 "its RoCE v2 GID, at index %u, is IPv6, and NCCL looks for IPv4",
			 facts->best_gid_index);
	else
		judge_chosen_gid(scope, rail.text, facts, findings);
}

/* As the kernel derives it. */
static unsigned verbs_mtu_within(unsigned netdev_mtu)
{
	unsigned mtu = FULL_VERBS_MTU;

	while (mtu && mtu + ROCE_HEADERS > netdev_mtu)
		mtu /= 2;
	return mtu;
}

static void judge_mtu(const struct gp_scope *scope, const struct gp_port *port,
		      const struct gp_port_facts *facts, struct gp_findings *findings)
{
	const struct gp_subject rail = gp_port_subject(port);
	const unsigned required = scope->node->profile.mtu;
	const unsigned due = required ? required : JUMBO_MTU;
	const unsigned mtu = facts->netdev_mtu;
	const unsigned verbs_mtu =
		MIN(facts->verbs_mtu ? facts->verbs_mtu : FULL_VERBS_MTU, verbs_mtu_within(mtu));

	if (mtu == 0)
		gp_found(findings, &gp_unreadable, rail.text, "its netdev's MTU cannot be read");
	else if (mtu < due)
		gp_found(findings,
			 required || verbs_mtu < FULL_VERBS_MTU ? &small_mtu : &no_jumbo_frames,
			 rail.text, "%s has MTU %u, not %u, and the verbs MTU is %u", facts->netdev,
			 mtu, due, verbs_mtu);
	else if (verbs_mtu < verbs_mtu_within(due))
		gp_found(findings, &small_mtu, rail.text,
			 "%s has MTU %u, but the verbs MTU is %u, not %u", facts->netdev, mtu,
			 verbs_mtu, verbs_mtu_within(due));
	else
		gp_found(findings, &gp_fine, rail.text, "MTU %u, verbs MTU %u", mtu, verbs_mtu);
}

/* "0,1,5" */
static struct gp_subject list_priorities(unsigned priorities)
{
	struct gp_subject list = {"none"};
	size_t length = 0;

	gp_for_each_bit (priority, priorities) {
		list.text[length++] = (char)('0' + priority);
		list.text[length++] = ',';
	}
	if (length)
		list.text[length - 1] = '\0';
	return list;
}

static void judge_pfc(const struct gp_scope *scope, const struct gp_port *port,
		      const struct gp_port_facts *facts, struct gp_findings *findings)
{
	const struct gp_subject rail = gp_port_subject(port);
	const struct gp_profile *const profile = &scope->node->profile;
	const unsigned required = gp_profile_pfc_mask(profile);
	const struct gp_dcb *const dcb = &facts->dcb;
	const uint8_t class = facts->class_forced
				      ? facts->forced_class
				      : (uint8_t)gp_scope_number(scope, "NCCL_IB_TC", 0);
	const unsigned priority = dcb->trusts_dscp
					  ? dcb->priorities[class >> 2]
					  : (unsigned)gp_scope_number(scope, "NCCL_IB_SL", 0) & 7;
	const struct gp_subject lossless = list_priorities(dcb->pfc);

	if (!dcb->answered)
		gp_found(findings, &gp_unreadable, rail.text, "its driver does not report PFC");
	else if (required & ~(unsigned)dcb->pfc)
		gp_found(findings, &pfc_below_profile, rail.text,
			 "the priorities with PFC on %s are %s, where a %s has %s", port->netdev,
			 lossless.text, profile->name, list_priorities(required).text);
	else if (!dcb->pfc)
		gp_found(findings, &no_pfc, rail.text,
			 "PFC is off on %s, so congestion drops packets", port->netdev);
	else if (!(dcb->pfc & gp_bit(priority)))
		gp_found(findings, &lossy_class, rail.text,
			 "traffic class %u goes to priority %u, but PFC is on only for %s", class,
			 priority, lossless.text);
	else
		gp_found(findings, &gp_fine, rail.text,
			 "PFC is on for priority %u (traffic class %u)", priority, class);
}

void gp_check_roce_gid(const struct gp_scope *scope, const struct gp_facts *facts,
		       struct gp_findings *findings)
{
	judge_each(judge_gid, scope, facts, findings);
}

void gp_check_roce_mtu(const struct gp_scope *scope, const struct gp_facts *facts,
		       struct gp_findings *findings)
{
	judge_each(judge_mtu, scope, facts, findings);
}

void gp_check_roce_pfc(const struct gp_scope *scope, const struct gp_facts *facts,
		       struct gp_findings *findings)
{
	judge_each(judge_pfc, scope, facts, findings);
}
