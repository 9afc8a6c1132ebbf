/*
 * The parts of the health checks that no replayed tree reaches.
 * tests/cli/test_check.py has the rest.
 */
#include <libmnl/libmnl.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <stdalign.h>
#include <stdlib.h>

#include "common/health/device_list.h"
#include "common/health/health.h"
#include "common/health/read/probes.h"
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
	struct gp_filter filter;

	(void)state;
	for (unsigned i = 0; i < 100; i++)
		gp_text_add(&list, "%smlx5_%u:1", i ? "," : "=", i);
	gp_filter_parse(list.data, GP_DIALECT_NCCL, &filter);
	assert_true(gp_filter_selects(&filter, "mlx5_31", 1));
	assert_false(gp_filter_selects(&filter, "mlx5_32", 1));
	gp_text_free(&list);
}

/* The checks that are left out judge the node itself, and need no facts. */
static void nothing_read_is_never_ok(void **state)
{
	static const char passed_from_the_node[] = "nic-count,rdma-port,rdma-rate";
	static const struct gp_facts nothing;
	const struct gp_config config = {.node.topology = FIXTURES_DIR "/hgx-a100-roce"};
	struct gpupod_error error;
	struct gp_node *const node = gp_node_open(&config, &error);
	struct gp_findings findings;

	(void)state;
	assert_non_null(node);

	struct gp_scope scope = gp_scope_whole_node(&config, node, NULL);
	assert_true(gp_health_judge(&scope, &nothing, &findings, &error));
	for (size_t i = 0; i < findings.count; i++) {
		const struct gp_finding *const finding = &findings.items[i];

		if (finding->cause->status != GP_STATUS_UNKNOWN &&
		    !gp_list_contains(passed_from_the_node, finding->check) &&
		    finding->cause->status != GP_STATUS_SKIPPED)
			fail_msg("%s: %s", finding->check, finding->detail);
	}
	assert_true(gp_findings_count(&findings, GP_STATUS_UNKNOWN) > 0);
	gp_findings_free(&findings);

	scope.at_launch = true;
	assert_true(gp_health_judge(&scope, &nothing, &findings, &error));
	assert_int_equal(findings.count, 0);
	gp_node_close(node);
}

static void every_reader_runs_under_the_sanitizers(void **state)
{
	static char *const environment[] = {"NCCL_IB_HCA=nosuch", "NCCL_IB_GID_INDEX=1",
					    "NCCL_SOCKET_IFNAME=nosuch", NULL};
	const struct gp_config config = {.node.topology = FIXTURES_DIR "/hgx-a100-roce"};
	const struct gp_user user = {.environment = environment};
	struct gpupod_error error;
	struct gp_node *const node = gp_node_open(&config, &error);
	struct gp_findings findings;

	(void)state;
	assert_non_null(node);

	const struct gp_scope scope = gp_scope_whole_node(&config, node, &user);
	struct gp_facts *const facts = gp_health_read(&scope, &error);
	assert_non_null(facts);
	gp_health_read_as_user(&scope, facts);
	assert_true(gp_health_judge(&scope, facts, &findings, &error));
	assert_int_equal(gp_findings_count(&findings, GP_STATUS_FAIL), 2);
	assert_int_equal(gp_findings_count(&findings, GP_STATUS_WARN), 8);
	gp_findings_free(&findings);
	free(facts);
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
