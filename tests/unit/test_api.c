/* gpupod.h, in the ways that our own plugin and commands do not use it. */
#include "tests/unit/support.h"

#include <gpupod.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"

#define THREADS 4

static struct gpupod_config *config;
static struct gpupod_node *node;
static struct gpupod_error error;

static int open_node(void **state)
{
	config = gpupod_config_load(NULL, *state, 0, &error);
	node = config ? gpupod_node_open(config, &error) : NULL;
	return node ? 0 : -1;
}

static int close_node(void **state)
{
	(void)state;
	gpupod_node_close(node);
	gpupod_config_free(config);
	return 0;
}

static struct gpupod_step *step_of(unsigned tasks)
{
	struct gpupod_step *const step = gpupod_step_new(node, &error);

	assert_non_null(step);
	gpupod_step_set_count(step, GPUPOD_TASKS, tasks);
	return step;
}

static void assert_task_has(const struct gpupod_step *step, unsigned rank,
			    enum gpupod_resource which, const char *expected)
{
	struct gpupod_task *const task = gpupod_task_new(step, rank, &error);

	assert_non_null(task);
	assert_string_equal(gpupod_task_get(task, which), expected);
	gpupod_task_free(task);
}

static void a_wrong_call_is_refused_with_its_cause(void **state)
{
	struct gpupod_step *const step = step_of(2);

	(void)state;
	assert_null(gpupod_task_new(step, 0, &error));
	assert_contains(error.message, "no plan");
	assert_false(gpupod_step_set_option(step, "check", "fail", &error));
	assert_contains(error.message, "no option 'check'");
	assert_false(gpupod_step_set_gpus(step, 0x100, NULL, 0, &error));
	assert_contains(error.message, "no GPU 8");
	assert_true(gpupod_step_plan(step, &error));
	assert_null(gpupod_task_new(step, 2, &error));
	assert_contains(error.message, "no task 2");

	assert_true(gpupod_step_set_gpus(step, 3, (gpupod_gpus[]){1, 2}, 2, &error));
	gpupod_step_set_count(step, GPUPOD_TASKS, 3);
	assert_false(gpupod_step_plan(step, &error));
	assert_contains(error.message, "2 tasks are bound");
	assert_null(gpupod_task_new(step, 0, &error));
	gpupod_step_free(step);
}

static void a_task_whose_peers_are_unknown_gets_the_cpus_beside_its_gpu(void **state)
{
	struct gpupod_step *const step = step_of(2);

	(void)state;
	assert_true(gpupod_step_set_gpus(step, 4, (gpupod_gpus[]){0, 4}, 2, &error));
	assert_true(gpupod_step_plan(step, &error));
	assert_task_has(step, 1, GPUPOD_CPUS, "16-31,144-159");
	assert_null(gpupod_task_new(step, 0, &error));

	assert_true(gpupod_step_set_gpus(step, 4, (gpupod_gpus[]){0, 8}, 2, &error));
	assert_false(gpupod_step_plan(step, &error));
	assert_contains(error.message, "does not hold");
	gpupod_step_free(step);
}

static void a_binding_may_come_before_the_count_of_tasks(void **state)
{
	struct gpupod_step *const step = step_of(0);

	(void)state;
	assert_true(gpupod_step_set_gpus(step, 3, (gpupod_gpus[]){2, 1}, 2, &error));
	gpupod_step_set_count(step, GPUPOD_TASKS, 2);
	assert_true(gpupod_step_plan(step, &error));
	assert_task_has(step, 0, GPUPOD_GPUS, "0000:0f:00.0");
	gpupod_step_free(step);
}

static bool set_all_but_one(void *said, const char *name, const char *value)
{
	if (strcmp(name, "NCCL_IB_HCA") == 0)
		return false;
	gp_text_add(said, "\n%s=%s", name, value);
	return true;
}

static void note(void *said, const char *line)
{
	gp_text_add(said, "\nnote: %s", line);
}

static void a_refused_variable_costs_only_itself_each_time(void **state)
{
	struct gpupod_step *const step = step_of(8);
	struct gp_text said[2] = {0};

	(void)state;
	assert_true(gpupod_step_plan(step, &error));

	struct gpupod_task *const task = gpupod_task_new(step, 0, &error);
	for (unsigned i = 0; i < 2; i++)
		gpupod_task_apply(task, 0, set_all_but_one, note, &said[i]);
	assert_contains(said->data, "\nnote: cannot set NCCL_IB_HCA");
	assert_contains(said->data, "\nGPUPOD_GPUS=0000:07:00.0");
	assert_contains(said->data, ",GPUPOD_GPUS=");
	assert_true(!strstr(said->data, ",NCCL_IB_HCA=") && !strstr(said->data, "=NCCL_IB_HCA="));
	assert_string_equal(said[1].data, said[0].data);
	gp_text_free(&said[0]);
	gp_text_free(&said[1]);
	gpupod_task_free(task);
	gpupod_step_free(step);
}

static void a_step_can_be_changed_and_planned_again(void **state)
{
	struct gpupod_step *const step = step_of(16);

	(void)state;
	assert_true(gpupod_step_set_user(step, (char *[]){"GPUPOD_MAP=block", NULL}, &error));
	assert_true(gpupod_step_plan(step, &error));
	assert_task_has(step, 1, GPUPOD_GPUS, "0000:07:00.0");
	assert_true(gpupod_step_set_option(step, "map", "cyclic", &error));
	assert_true(gpupod_step_plan(step, &error));
	assert_task_has(step, 1, GPUPOD_GPUS, "0000:0f:00.0");
	gpupod_step_free(step);
}

static void one_users_nccl_topology_does_not_reach_the_next(void **state)
{
	struct gpupod_step *const first = step_of(8);
	struct gpupod_step *const second = step_of(8);

	(void)state;
	assert_true(gpupod_step_set_user(first, (char *[]){"NCCL_TOPO_FILE=/nonexistent", NULL},
					 &error));
	assert_true(gpupod_step_plan(first, &error) && gpupod_step_plan(second, &error));
	assert_contains(gpupod_step_warning(first), "/nonexistent");
	assert_null(gpupod_step_warning(second));
	assert_task_has(second, 0, GPUPOD_RAILS, "mlx5_ib0:1");
	gpupod_step_free(second);
	gpupod_step_free(first);
}

static void *plan_in_turn(void *planned)
{
	struct gpupod_error own;

	for (unsigned round = 0; round < 100; round++) {
		struct gpupod_step *const step = gpupod_step_new(node, &own);

		gpupod_step_set_count(step, GPUPOD_TASKS, 8);

		struct gpupod_task *const task =
			gpupod_step_plan(step, &own) ? gpupod_task_new(step, 7, &own) : NULL;
		*(unsigned *)planned +=
			task && strcmp(gpupod_task_get(task, GPUPOD_RAILS), "mlx5_9:1") == 0;
		gpupod_task_free(task);
		gpupod_step_free(step);
	}
	return NULL;
}

static void threads_can_share_a_node(void **state)
{
	pthread_t threads[THREADS];
	unsigned planned[THREADS] = {0};

	(void)state;
	for (unsigned i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, plan_in_turn, &planned[i]), 0);
	for (unsigned i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		assert_int_equal(planned[i], 100);
	}
}

#define ON(machine, test)                                                                          \
	cmocka_unit_test_prestate_setup_teardown(test, open_node, close_node,                      \
						 "topology=" FIXTURES_DIR "/" machine)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON("dgx-a100", a_wrong_call_is_refused_with_its_cause),
		ON("dgx-a100", a_task_whose_peers_are_unknown_gets_the_cpus_beside_its_gpu),
		ON("dgx-a100", a_binding_may_come_before_the_count_of_tasks),
		ON("dgx-a100", a_refused_variable_costs_only_itself_each_time),
		ON("dgx-a100", a_step_can_be_changed_and_planned_again),
		ON("dgx-a100", threads_can_share_a_node),
		ON("azure-ndv4", one_users_nccl_topology_does_not_reach_the_next),
	};

	setenv("SLURM_CONF", "/nonexistent/slurm.conf", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
