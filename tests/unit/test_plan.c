#include "tests/unit/support.h"

#include "common/plan/plan.h"
#include "common/topology/discover.h"
#include "tests/unit/builder.h"

static struct gp_machine machine;
static struct gp_task tasks[GP_MAX_TASKS];

static void load(const char *path)
{
	struct gpupod_error error;

	if (!gp_discover_xml(NULL, path, &machine, NULL, &error))
		fail_msg("%s", error.message);
}

/* The shape of a DGX A100, with four single-threaded cores in each NUMA node. */
static int small_dgx(void **state)
{
	static const unsigned numa[] = {3, 3, 1, 1, 7, 7, 5, 5};

	(void)state;
	build_machine(&machine, (struct shape){2, 4, 4, 1});
	for (size_t i = 0; i < GP_LENGTH(numa); i++)
		build_gpu(&machine, numa[i], 0);
	return 0;
}

static void plan(struct gp_step step, const char *cpus)
{
	struct gpupod_error error;

	step.cpus = cpu_list(cpus);
	if (!step.gpus)
		step.gpus = gp_mask_below(machine.gpu_count);
	if (!gp_plan(&machine, &step, tasks, &error))
		fail_msg("%s", error.message);
}

#define assert_each_cpus(...)                                                                      \
	do {                                                                                       \
		const char *const lists[] = {__VA_ARGS__};                                         \
		for (size_t i = 0; i < GP_LENGTH(lists); i++)                                      \
			assert_cpus(&tasks[i].cpus, lists[i]);                                     \
	} while (0)

#define assert_each_gpus(...)                                                                      \
	do {                                                                                       \
		const gp_mask masks[] = {__VA_ARGS__};                                             \
		for (size_t i = 0; i < GP_LENGTH(masks); i++)                                      \
			assert_int_equal(tasks[i].gpus, masks[i]);                                 \
	} while (0)

/* open-mpi/ompi#11357: the GPUs' NUMA nodes are in no order. */
static void c16_dgx_a100_tasks_get_their_gpus_cores_and_the_idle_neighbours(void **state)
{
	static const unsigned numa[] = {3, 3, 1, 1, 7, 7, 5, 5};

	(void)state;
	load(FIXTURES_DIR "/dgx-a100.xml");
	plan((struct gp_step){.task_count = 8}, "0-255");
	assert_each_cpus("32-39,48-55,160-167,176-183", "40-47,56-63,168-175,184-191",
			 "0-7,16-23,128-135,144-151", "8-15,24-31,136-143,152-159",
			 "96-103,112-119,224-231,240-247", "104-111,120-127,232-239,248-255",
			 "64-71,80-87,192-199,208-215", "72-79,88-95,200-207,216-223");
	for (unsigned i = 0; i < 8; i++) {
		assert_int_equal(tasks[i].gpus, gp_bit(i));
		assert_int_equal(tasks[i].memory, gp_bit(numa[i]));
	}
}

static void dgx_h100_tasks_share_their_socket(void **state)
{
	(void)state;
	load(FIXTURES_DIR "/dgx-h100.xml");
	plan((struct gp_step){.task_count = 8}, "0-223");
	assert_each_cpus("0-13,112-125", "14-27,126-139", "28-41,140-153", "42-55,154-167",
			 "56-69,168-181", "70-83,182-195", "84-97,196-209", "98-111,210-223");
	plan((struct gp_step){.task_count = 2}, "0-111");
	assert_each_cpus("0-55", "56-111");
}

static void bind_local_lends_nothing_and_none_keeps_everything(void **state)
{
	(void)state;
	plan((struct gp_step){.task_count = 8, .bind = GP_BIND_LOCAL}, "0-31");
	assert_each_cpus("12-13", "14-15", "4-5", "6-7", "28-29", "30-31", "20-21", "22-23");
	plan((struct gp_step){.task_count = 2, .bind = GP_BIND_NONE}, "1-30");
	assert_each_cpus("1-30", "1-30");
}

static void a_lone_task_keeps_everything(void **state)
{
	(void)state;
	plan((struct gp_step){.task_count = 1}, "0-31");
	assert_each_cpus("0-31");
	assert_int_equal(tasks[0].gpus, 0xff);
	assert_int_equal(tasks[0].memory, 0xff);
	plan((struct gp_step){.task_count = 1, .gpus = 0x10}, "0-31");
	assert_each_cpus("0-31");
	assert_int_equal(tasks[0].memory, gp_bit(7));
}

static void more_tasks_than_gpus_are_dealt_as_the_program_does(void **state)
{
	(void)state;
	plan((struct gp_step){.task_count = 4, .gpus = 0x11}, "0-31");
	assert_each_gpus(0x01, 0x10, 0x01, 0x10);
	plan((struct gp_step){.task_count = 4, .gpus = 0x11, .map = GP_MAP_BLOCK}, "0-31");
	assert_each_gpus(0x01, 0x01, 0x10, 0x10);
	plan((struct gp_step){.task_count = 2, .task_gpus = (gp_mask[]){0x80, 0x04}}, "0-31");
	assert_each_cpus("16-31", "0-15");
}

static void fewer_tasks_get_groups_that_keep_nvlink_islands_whole(void **state)
{
	(void)state;
	plan((struct gp_step){.task_count = 3}, "0-31");
	assert_each_gpus(0x07, 0x38, 0xc0);
	for (unsigned i = 0; i < 8; i++)
		machine.gpus[i].island = (i < 4 ? 0x05 : 0x50) << i % 2;
	plan((struct gp_step){.task_count = 4}, "0-31");
	assert_each_gpus(0x05, 0x0a, 0x50, 0xa0);
	plan((struct gp_step){.task_count = 2, .gpus = 0x1b}, "0-31");
	assert_each_gpus(0x11, 0x0a);
}

/* rapidsai/dask-cuda#1381: the job holds no CPU near its GPU. */
static void c17_tasks_far_from_every_core_share_what_the_step_holds(void **state)
{
	(void)state;
	plan((struct gp_step){.task_count = 2, .gpus = 0x30}, "0-6");
	assert_int_equal(CPU_COUNT(&tasks[0].cpus), 4);
	assert_int_equal(CPU_COUNT(&tasks[1].cpus), 3);
	plan((struct gp_step){.task_count = 2, .gpus = 0x11}, "8-15");
	assert_each_cpus("12-15", "8-11");
	plan((struct gp_step){.task_count = 4, .gpus = 0x0f}, "12-15");
	assert_each_cpus("12", "13", "14", "15");
}

static void the_other_socket_serves_only_to_reach_cpus_per_task(void **state)
{
	(void)state;
	plan((struct gp_step){.task_count = 2, .gpus = 0x03}, "12-23");
	assert_each_cpus("12-13", "14-15");
	plan((struct gp_step){.task_count = 2, .gpus = 0x03, .cpus_per_task = 3}, "12-23");
	assert_each_cpus("12-13,16", "14-15,17");
}

static void more_tasks_than_cores_share_whole_cores(void **state)
{
	(void)state;
	build_machine(&machine, (struct shape){2, 1, 1, 2});
	build_gpu(&machine, 1, 0);
	build_gpu(&machine, 0, 0);
	plan((struct gp_step){.task_count = GP_MAX_TASKS}, "0-3");
	for (unsigned i = 0; i < GP_MAX_TASKS; i++)
		assert_cpus(&tasks[i].cpus, i % 2 ? "0,2" : "1,3");
}

static void the_firmwares_distances_decide_what_is_lent_first(void **state)
{
	(void)state;
	for (unsigned i = 0; i < 4; i++)
		machine.domains[3].distances[i] = machine.domains[1].distances[i] = 16;
	machine.domains[3].distances[0] = machine.domains[1].distances[2] = 12;
	plan((struct gp_step){.task_count = 2, .gpus = 0x05}, "0-15");
	assert_each_cpus("0-3,12-15", "4-11");
}

static void impossible_steps_are_refused(void **state)
{
	const struct {
		struct gp_step step;
		const char *message;
	} cases[] = {
		{{.task_count = 1, .gpus = 0x100}, "there is no GPU 8"},
		{{.task_count = 1}, "holds no GPU"},
		{{.gpus = 1}, "from 1 to 4096 tasks"},
		{{.task_count = 1, .gpus = 1, .task_gpus = (gp_mask[]){2}}, "task 0 is not bound"},
		{{.task_count = 1, .gpus = 1, .cpus = cpu_list("32")}, "none of the node's CPUs"},
	};
	struct gpupod_error error;

	(void)state;
	for (size_t i = 0; i < GP_LENGTH(cases); i++) {
		assert_false(gp_plan(&machine, &cases[i].step, tasks, &error));
		assert_contains(error.message, cases[i].message);
	}
}

#define TEST(name) cmocka_unit_test_setup(name, small_dgx)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(c16_dgx_a100_tasks_get_their_gpus_cores_and_the_idle_neighbours),
		TEST(dgx_h100_tasks_share_their_socket),
		TEST(bind_local_lends_nothing_and_none_keeps_everything),
		TEST(a_lone_task_keeps_everything),
		TEST(more_tasks_than_gpus_are_dealt_as_the_program_does),
		TEST(fewer_tasks_get_groups_that_keep_nvlink_islands_whole),
		TEST(c17_tasks_far_from_every_core_share_what_the_step_holds),
		TEST(the_other_socket_serves_only_to_reach_cpus_per_task),
		TEST(more_tasks_than_cores_share_whole_cores),
		TEST(the_firmwares_distances_decide_what_is_lent_first),
		TEST(impossible_steps_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
