/*
 * Whichever allocation of a launch fails, the result is an error or the usual one,
 * and nothing leaks.
 */
#include "tests/unit/support.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/launch/handles.h"
#include "common/node/pairing.h"
#include "common/profile/load.h"
#include "common/profile/vendor_script.h"
#include "tests/unit/fallible.h"

typedef bool attempt(struct gp_text *result, struct gpupod_error *error);

static const char *arguments;
static struct gpupod_config *config;
static struct gpupod_node *node;

/* The results are written down with allocations that never fail. */
static bool record(void *result, const char *name, const char *value)
{
	const long remaining = countdown;

	countdown = 0;
	gp_text_add(result, "%s=%s\n", name, value ? value : "(unset)");
	countdown = remaining;
	return true;
}

static void record_variables(const struct gp_vars *vars, struct gp_text *result)
{
	for (size_t i = 0; i < vars->count; i++)
		record(result, vars->items[i].name, vars->items[i].value);
}

static bool open_node(struct gp_text *result, struct gpupod_error *error)
{
	gpupod_node_close(node);
	gpupod_config_free(config);
	config = gpupod_config_load(NULL, arguments, 0, error);
	node = config ? gpupod_node_open(config, error) : NULL;
	if (!node)
		return false;

	const struct gp_ports *const ports = &node->hardware->ports;
	for (unsigned i = 0; i < ports->count; i++)
		record(result, ports->items[i].device, ports->items[i].gpus ? "rail" : "other");
	record_variables(&node->hardware->profile.env, result);
	return true;
}

/* What the child of gpupod_node_open() does with the profile. */
static bool load_profile(struct gp_text *result, struct gpupod_error *error)
{
	static struct gp_node copy;

	copy = *node->hardware;

	bool good = gp_profile_load(node->hardware->profile.name, NULL, &copy.machine,
				    &copy.profile, error) &&
		    gp_pairing_start(&copy, NULL, error);
	if (good && copy.profile.env_script)
		gp_profile_take_script(&copy.profile, &copy.root, &copy.warning);
	good = good && (!copy.profile.env.failed || gp_fail_memory(error));
	record_variables(&copy.profile.env, result);
	gp_profile_free(&copy.profile);
	return good;
}

static void take_note(void *result, const char *line)
{
	((struct gp_text *)result)->failed = *line;
}

static bool place_task(struct gp_text *result, struct gpupod_error *error)
{
	char *const environment[] = {"GPUPOD_EXPORTED=A=0", "A=", "NCCL_DEBUG=INFO", NULL};
	struct gpupod_step *const step = gpupod_step_new(node, error);

	if (!step)
		return false;
	gpupod_step_set_count(step, GPUPOD_TASKS, 8);
	gpupod_step_set_count(step, GPUPOD_JOB_NODES, 2);

	const bool planned = gpupod_step_prepare(step, false, error) &&
			     gpupod_step_set_user(step, environment, error) &&
			     gpupod_step_find_gpus(step, error) && gpupod_step_plan(step, error);
	struct gpupod_task *const task = planned ? gpupod_task_new(step, 0, error) : NULL;
	bool good = task;

	if (task)
		gpupod_task_apply(task, 0, record, take_note, result);
	if (task && (result->failed || gpupod_step_warning(step)))
		good = gp_fail(error, "the user is told");
	gpupod_task_free(task);
	gpupod_step_free(step);
	return good;
}

/*
 * A check that loses its memory may say "unknown",
 * so only the absence of a crash or leak counts.
 */
static bool check_node(struct gp_text *result, struct gpupod_error *error)
{
	struct gpupod_findings *const findings = gpupod_node_check(node, NULL, error);
	const bool good = findings;

	gpupod_findings_free(findings);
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
	fail_each_allocation(load_profile);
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

/* A child would fail at a count of its own, which the loop cannot see. */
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
