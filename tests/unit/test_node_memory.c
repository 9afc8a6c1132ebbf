/*
 * Whichever allocation of a launch fails, the result is an error or the usual one,
 * and nothing leaks.
 */
#include "tests/unit/support.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/health/health.h"
#include "common/launch/exports.h"
#include "common/node/exported.h"
#include "tests/unit/fallible.h"

typedef bool attempt(struct gp_text *result, struct gpupod_error *error);

static const char *arguments;
static struct gp_config config;
static struct gp_node *node;

/* The results are written down with allocations that never fail. */
static bool record(void *result, const char *name, const char *value)
{
	const long remaining = countdown;

	countdown = 0;
	gp_text_add(result, "%s=%s\n", name, value ? value : "(unset)");
	countdown = remaining;
	return true;
}

static bool open_node(struct gp_text *result, struct gpupod_error *error)
{
	gp_node_close(node);
	gp_config_free(&config);
	node = gp_config_load_for_node(arguments, &config, error) ? gp_node_open(&config, error)
								  : NULL;
	for (unsigned i = 0; node && i < node->ports.count; i++)
		record(result, node->ports.items[i].device,
		       node->ports.items[i].gpus ? "rail" : "other");
	for (size_t i = 0; node && i < node->profile.env.count; i++)
		record(result, node->profile.env.items[i].name, node->profile.env.items[i].value);
	return node;
}

static bool place_task(struct gp_text *result, struct gpupod_error *error)
{
	char *const environment[] = {"GPUPOD_EXPORTED=A=0", "A=", "NCCL_DEBUG=INFO", NULL};
	struct gp_step step = {.task_count = 8, .gpus = 0xff};
	struct gp_task tasks[8];
	struct gp_user user = {0};
	struct gp_vars vars = {0};

	gp_machine_cpus(&node->machine, ~(gp_mask)0, &step.cpus);

	bool good = gp_plan(&node->machine, &step, tasks, error) &&
		    gp_user_read(&user, environment, &node->root, error);
	if (good) {
		gp_exports_compute(&(struct gp_export_context){node, &config.env, &user, 2}, tasks,
				   &vars);
		gp_exports_copy_for_apptainer(&user, &vars);
		good = gp_export(environment, &vars,
				 &(struct gp_environment_editor){record, result}, error);
	}
	gp_vars_free(&vars);
	gp_user_free(&user);
	return good;
}

/*
 * A check that loses its memory may say "unknown",
 * so only the absence of a crash or leak counts.
 */
static bool check_node(struct gp_text *result, struct gpupod_error *error)
{
	const struct gp_scope scope = gp_scope_whole_node(&config, node, NULL);
	struct gp_facts *const facts = gp_health_read(&scope, error);
	struct gp_findings findings = {0};
	const bool good = facts && gp_health_judge(&scope, facts, &findings, error);

	gp_findings_free(&findings);
	free(facts);
	return good && record(result, "checked", "yes");
}

static void fail_each_allocation(attempt *run)
{
	struct gp_text usual = {0};
	struct gpupod_error error;
	unsigned failures = 0;

	countdown = 0;
	assert_true(run(&usual, &error));
	for (long failing = 1; countdown <= 0; failing++) {
		struct gp_text result = {0};

		countdown = failing;
		error.message[0] = '\0';
		if (run(&result, &error)) {
			assert_string_equal(gp_text_string(&result), usual.data);
		} else {
			assert_true(error.message[0]);
			failures++;
		}
		gp_text_free(&result);
	}
	countdown = 0;
	gp_text_free(&usual);
	assert_true(failures > 0);
}

static void launch_on(const char *plugstack)
{
	arguments = plugstack;
	fail_each_allocation(open_node);
	fail_each_allocation(place_task);
	fail_each_allocation(check_node);
}

static void on_azure_with_the_vendors_xml(void **state)
{
	(void)state;
	launch_on("profile=azure-ib topology=" FIXTURES_DIR "/azure-ndv4");
}

static void on_gcp_with_netdev_rails(void **state)
{
	(void)state;
	launch_on("profile=gcp-tcpx topology=" FIXTURES_DIR "/gcp-a3-high");
}

/* hwloc's child would fail at a count of its own, which the loop cannot see. */
static void spare_child(void)
{
	countdown = 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(on_azure_with_the_vendors_xml),
		cmocka_unit_test(on_gcp_with_netdev_rails),
	};

	pthread_atfork(NULL, NULL, spare_child);
	setenv("SLURM_CONF", "/nonexistent/slurm.conf", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
