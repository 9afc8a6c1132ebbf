#include "tests/unit/support.h"

#include "common/plan/workers.h"
#include "tests/unit/builder.h"

#define GPUS 8

static struct gp_machine machine;

/* A DGX A100 with four cores to a NUMA node. Core c has CPUs c and c + 32. */
static int build(void **state)
{
	static const unsigned domains[GPUS] = {3, 3, 1, 1, 7, 7, 5, 5};

	(void)state;
	build_machine(&machine, (struct shape){2, 4, 4, 2});
	for (unsigned i = 0; i < GPUS; i++)
		build_gpu(&machine, domains[i], 1 + i / 2);
	return 0;
}

static bool plan_as(bool shares_list, gp_mask held, gp_mask seen, struct gp_rank rank,
		    struct gp_task *place)
{
	const struct gp_step step = {.gpus = held, .cpus = cpu_list("0-63")};
	uint8_t devices[GPUS];
	struct gp_worker worker = {rank, 0, devices, shares_list};
	struct gpupod_error error;

	gp_for_each_bit (i, seen)
		devices[worker.device_count++] = (uint8_t)i;
	return gp_plan_worker(&machine, &step, &worker, place, &error);
}

static bool plan(gp_mask held, gp_mask seen, struct gp_rank rank, struct gp_task *place)
{
	return plan_as(false, held, seen, rank, place);
}

/* Adds the CPUs of a launcher with a worker for each of its GPUs, which must all be free. */
static void launch(gp_mask seen, cpu_set_t *taken)
{
	for (unsigned i = 0; i < gp_mask_count(seen); i++) {
		const unsigned gpu = gp_mask_nth(seen, i);
		const int before = CPU_COUNT(taken);
		struct gp_task place;

		assert_true(plan(0xFF, seen, (struct gp_rank){GP_PYTORCH, i, gp_mask_count(seen)},
				 &place));
		assert_int_equal(place.gpus, gp_bit(gpu));
		assert_true(gp_machine_domains_of(&machine, &place.cpus) &
			    machine.gpus[gpu].pci.domains);
		CPU_OR(taken, taken, &place.cpus);
		assert_int_equal(CPU_COUNT(taken), before + CPU_COUNT(&place.cpus));
	}
}

static void any_two_launchers_on_different_gpus_share_out_the_node(void **state)
{
	(void)state;
	for (gp_mask first = 0; first <= 0xFF; first++) {
		cpu_set_t taken = {{0}};

		launch(first, &taken);
		launch(~first & 0xFF, &taken);
		assert_cpus(&taken, "0-63");
	}
}

static void the_launcher_and_the_list_say_which_gpus_a_worker_uses(void **state)
{
	static const struct {
		gp_mask seen;
		struct gp_rank rank;
		gp_mask gpus;
		int cpu_count;
	} cases[] = {
		{0xFF, {GP_PYTORCH, 1, 2}, 0x02, 16},  {0xFF, {GP_OPEN_MPI, 1, 2}, 0xF0, 32},
		{0xFF, {GP_PYTORCH, 0, 1}, 0xFF, 64},  {0xFF, {GP_PYTORCH, 5, 0}, 0x20, 8},
		{0xFF, {GP_OPEN_MPI, 9, 16}, 0x02, 4}, {0x40, {GP_OPEN_MPI, 9, 16}, 0x40, 8},
		{0x0C, {GP_OPEN_MPI, 1, 4}, 0x0C, 16}, {0xFF, {GP_PYTORCH, 4095, 4096}, 0x80, 2},
	};
	struct gp_task place;

	(void)state;
	for (size_t i = 0; i < GP_LENGTH(cases); i++) {
		assert_true(plan(0xFF, cases[i].seen, cases[i].rank, &place));
		assert_int_equal(place.gpus, cases[i].gpus);
		assert_int_equal(CPU_COUNT(&place.cpus), cases[i].cpu_count);
	}
	assert_false(plan(0x0F, 0x11, (struct gp_rank){GP_PYTORCH, 0, 2}, &place));
}

static void workers_on_one_gpu_get_a_core_each_or_are_left_alone(void **state)
{
	struct gp_task place;

	(void)state;
	assert_true(plan_as(true, 0xFF, 0x01, (struct gp_rank){GP_OPEN_MPI, 3, 4}, &place));
	assert_int_equal(CPU_COUNT(&place.cpus), 2);
	assert_false(plan_as(true, 0xFF, 0x01, (struct gp_rank){GP_OPEN_MPI, 3, 5}, &place));
	assert_false(plan(0xFF, 0x03, (struct gp_rank){GP_OPEN_MPI, 3, 32}, &place));
}

static void open_mpis_default_is_a_unit_in_the_ranks_turn(void **state)
{
	static const struct {
		const char *mask;
		bool is_default;
	} rank_3[] = {
		{"3,35", true},  {"12-15,44-47", true}, {"0-3", true},  {"16-31,48-63", true},
		{"4,36", false}, {"4-7", false},        {"3-4", false}, {"0-63", false},
	};
	const cpu_set_t all = cpu_list("0-63");

	(void)state;
	for (size_t i = 0; i < GP_LENGTH(rank_3); i++) {
		const cpu_set_t mask = cpu_list(rank_3[i].mask);

		assert_int_equal(gp_is_open_mpis_default(&machine, &all, 3, &mask),
				 rank_3[i].is_default);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_two_launchers_on_different_gpus_share_out_the_node),
		cmocka_unit_test(the_launcher_and_the_list_say_which_gpus_a_worker_uses),
		cmocka_unit_test(workers_on_one_gpu_get_a_core_each_or_are_left_alone),
		cmocka_unit_test(open_mpis_default_is_a_unit_in_the_ranks_turn),
	};

	return cmocka_run_group_tests(tests, build, NULL);
}
