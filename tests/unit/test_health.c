/*
 * The parts of the health checks that no replayed tree reaches.
 * tests/cli/test_check.py has the rest.
 */
#include <libmnl/libmnl.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <stdalign.h>
#include <stdlib.h>

#include "common/health/health.h"
#include "common/health/read/dcb.h"
#include "common/nccl/device_list.h"
#include "common/node/open.h"
#include "tests/unit/support.h"

/* As dcbnl_ieee_fill() lays it out. */
static struct nlmsghdr *compose_reply(char *buffer)
{
	const struct ieee_ets ets = {.ets_cap = 8};
	const struct ieee_pfc pfc = {.pfc_cap = 8, .pfc_en = 1 << 3};
	const struct dcb_app rules[] = {
		{IEEE_8021QAZ_APP_SEL_DSCP, 3, 26},
		{IEEE_8021QAZ_APP_SEL_ETHERTYPE, 5, 10},
		{IEEE_8021QAZ_APP_SEL_DSCP, 1, 64},
	};
	struct nlmsghdr *const reply = mnl_nlmsg_put_header(buffer);

	reply->nlmsg_type = RTM_GETDCB;
	mnl_nlmsg_put_extra_header(reply, sizeof(struct dcbmsg));
	mnl_attr_put_strz(reply, DCB_ATTR_IFNAME, "eth2");

	struct nlattr *const settings = mnl_attr_nest_start(reply, DCB_ATTR_IEEE);
	mnl_attr_put(reply, DCB_ATTR_IEEE_ETS, sizeof(ets), &ets);
	mnl_attr_put(reply, DCB_ATTR_IEEE_PFC, sizeof(pfc), &pfc);
	mnl_attr_put(reply, DCB_ATTR_IEEE_PEER_PFC, sizeof(pfc),
		     &(struct ieee_pfc){.pfc_en = 0xff});

	struct nlattr *const table = mnl_attr_nest_start(reply, DCB_ATTR_IEEE_APP_TABLE);
	for (size_t i = 0; i < GP_LENGTH(rules); i++)
		mnl_attr_put(reply, DCB_ATTR_IEEE_APP, sizeof(rules[i]), &rules[i]);
	mnl_attr_nest_end(reply, table);
	mnl_attr_nest_end(reply, settings);
	return reply;
}

static void dcb_gives_pfc_and_the_dscp_table(void **state)
{
	alignas(struct nlmsghdr) char buffer[1024] = {0};
	struct gp_dcb dcb = {0};

	(void)state;
	gp_dcb_parse(compose_reply(buffer), &dcb);
	assert_true(dcb.answered && dcb.trusts_dscp);
	assert_int_equal(dcb.pfc, 1 << 3);
	for (unsigned dscp = 0; dscp < GP_DSCP_COUNT; dscp++)
		assert_int_equal(dcb.priorities[dscp], dscp == 26 ? 3 : 0);
}

static void a_refusal_or_a_cut_reply_is_no_answer(void **state)
{
	alignas(struct nlmsghdr) char buffer[1024] = {0};
	struct nlmsghdr *const reply = compose_reply(buffer);
	const uint32_t whole = reply->nlmsg_len;
	struct gp_dcb dcb = {0};

	(void)state;
	for (reply->nlmsg_len = sizeof(*reply); reply->nlmsg_len < whole; reply->nlmsg_len += 4)
		gp_dcb_parse(reply, &dcb);
	reply->nlmsg_type = NLMSG_ERROR;
	gp_dcb_parse(reply, &dcb);
	assert_false(dcb.answered);
}

static void nccl_ignores_the_entries_past_its_limit(void **state)
{
	struct gp_text list = {0};
	struct gp_device_list filter;

	(void)state;
	for (unsigned i = 0; i < 100; i++)
		gp_text_add(&list, "%smlx5_%u:1", i ? "," : "=", i);
	gp_device_list_parse(list.data, GP_DIALECT_NCCL, &filter);
	assert_true(gp_device_list_selects(&filter, "mlx5_31", 1));
	assert_false(gp_device_list_selects(&filter, "mlx5_32", 1));
	gp_text_free(&list);
}

static const struct gp_config config = {.node.topology = FIXTURES_DIR "/hgx-a100-roce"};
static struct gp_host host;

static struct gp_node *open_node(void)
{
	struct gpupod_error error;
	struct gp_node *const node = gp_root_open(&host.root, "/", &error)
					     ? gp_node_open(&host, &config.node, &error)
					     : NULL;

	assert_non_null(node);
	return node;
}

/* With no host the readings run in this process, where the sanitizers see them. */
static struct gp_findings judged(const struct gp_scope *reading, const struct gp_scope *judging)
{
	struct gpupod_error error;
	struct gp_facts *const first = gp_health_read(reading, NULL, &error);
	struct gp_facts *const all = gp_health_read_as_user(reading, NULL, first, &error);
	struct gp_findings findings;

	assert_true(gp_health_judge(judging, all, &findings, &error));
	gp_facts_free(all);
	gp_facts_free(first);
	return findings;
}

static unsigned count(const struct gp_findings *findings, enum gpupod_status status)
{
	unsigned found = 0;

	for (size_t i = 0; i < findings->count; i++)
		found += findings->items[i].cause->status == status;
	return found;
}

/* A reading that hangs leaves such facts. The checks that are left out judge the node itself. */
static void nothing_read_is_never_ok(void **state)
{
	static const char passed_from_the_node[] = "nic-count,rdma-port,rdma-rate";
	struct gp_node *const node = open_node();
	struct gp_scope scope = gp_scope_whole_node(&config, node, NULL);
	struct gp_scope unread = scope;
	struct gp_text all_ids = {0};

	(void)state;
	scope.user = unread.user = &(struct gp_user){0};

	struct gp_findings findings = judged(&scope, &scope);
	for (size_t i = 0; i < findings.count; i++)
		gp_text_add(&all_ids, "%s,", findings.items[i].check);
	gp_findings_free(&findings);
	unread.config = &(struct gp_config){.node.skip_checks = all_ids.data};

	findings = judged(&unread, &scope);
	for (size_t i = 0; i < findings.count; i++) {
		const struct gp_finding *const finding = &findings.items[i];

		if (finding->cause->status != GPUPOD_UNKNOWN &&
		    !gp_list_contains(passed_from_the_node, finding->check) &&
		    finding->cause->status != GPUPOD_SKIPPED)
			fail_msg("%s: %s", finding->check, finding->detail);
	}
	assert_true(count(&findings, GPUPOD_UNKNOWN) > 0);
	gp_findings_free(&findings);

	scope.at_launch = true;
	findings = judged(&unread, &scope);
	assert_int_equal(findings.count, 0);
	gp_text_free(&all_ids);
	gp_node_close(node);
}

static void every_reader_runs_under_the_sanitizers(void **state)
{
	static char *environment[] = {"NCCL_IB_HCA=nosuch", "NCCL_IB_GID_INDEX=1",
				      "NCCL_SOCKET_IFNAME=nosuch", NULL};
	const struct gp_user user = {.environment = environment};
	struct gp_node *const node = open_node();
	const struct gp_scope scope = gp_scope_whole_node(&config, node, &user);
	struct gp_findings findings = judged(&scope, &scope);

	(void)state;
	assert_int_equal(count(&findings, GPUPOD_FAIL), 2);
	assert_int_equal(count(&findings, GPUPOD_WARN), 8);
	gp_findings_free(&findings);
	gp_node_close(node);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dcb_gives_pfc_and_the_dscp_table),
		cmocka_unit_test(a_refusal_or_a_cut_reply_is_no_answer),
		cmocka_unit_test(nccl_ignores_the_entries_past_its_limit),
		cmocka_unit_test(nothing_read_is_never_ok),
		cmocka_unit_test(every_reader_runs_under_the_sanitizers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
