#include "tests/unit/support.h"

#include "common/launch/handles.h"
#include "spank/cores.h"
#include "tests/unit/builder.h"

static struct gp_node hardware;

/* The machine has eight cores, and core c has CPUs c and c + 8. */
static bool translate(const char *cores, unsigned cpu_count, unsigned limit, const char *masks,
		      cpu_set_t *cpus)
{
	struct gp_slurm_cores slurm = {cpu_list(cores), cpu_count, limit, {{0}}};
	struct gpupod_error error;

	build_machine(&hardware.machine, (struct shape){2, 1, 4, 2});
	gp_slurm_masks_parse(masks, &slurm.masks);
	return gp_slurm_cores_to_cpus(&(struct gpupod_node){.hardware = &hardware}, &slurm, cpus,
				      &error);
}

static void slurms_cores_become_the_kernels_cpus(void **state)
{
	static const struct {
		const char *cores;
		unsigned cpu_count;
		unsigned limit;
		const char *masks;
		const char *cpus;
	} cases[] = {
		{"0-1,4", 6, 0, "0x0001,0x0100", "0-1,4,8-9,12"},
		{"0-1,4", 6, 1, "0x0003,0x0010", "0-1,4"},  /* --hint=nomultithread */
		{"0-3", 4, 0, "0x0303,0x0C0C", "0-3,8-11"}, /* CPUs=8 ThreadsPerCore=2 */
		{"0-3", 4, 1, "0x0003,0x000C", "0-3"},     /* the same, with --hint=nomultithread */
		{"0-3", 4, 0, "0x0101,0x0202", "0-1,8-9"}, /* CPUs=16 alone */
		{"12-15", 4, 0, "0xFFFF", "6-7,14-15"},    /* the same, without task/affinity */
	};
	cpu_set_t cpus;

	(void)state;
	for (size_t i = 0; i < GP_LENGTH(cases); i++) {
		assert_true(translate(cases[i].cores, cases[i].cpu_count, cases[i].limit,
				      cases[i].masks, &cpus));
		assert_cpus(&cpus, cases[i].cpus);
	}
	assert_false(translate("0-63", 128, 0, "0xFFFF", &cpus));
}

static void the_jobs_cores_are_read_as_the_steps_were(void **state)
{
	static const struct {
		const char *cores;
		unsigned cpu_count;
		unsigned limit;
		const char *masks;
		const char *added;
	} cases[] = {
		{"0", 2, 0, "0x0101", "0-1,6,8-9,14"},
		{"0-1", 4, 1, "0x0003", "0-1,6"},
		{"0-1", 2, 0, "0x0303", "0-1,6,8-9,14"},
		{"0-1", 2, 0, "0x0101", "0,3,8"}, /* CPUs=16 alone */
		{"0", 1, 0, "0x0001", "0"},       /* either of the last two */
	};
	const cpu_set_t job_cores = cpu_list("0-1,6");

	(void)state;
	build_machine(&hardware.machine, (struct shape){2, 1, 4, 2});
	for (size_t i = 0; i < GP_LENGTH(cases); i++) {
		struct gp_slurm_cores slurm = {
			cpu_list(cases[i].cores), cases[i].cpu_count, cases[i].limit, {{0}}};
		cpu_set_t cpus = {{0}};

		gp_slurm_masks_parse(cases[i].masks, &slurm.masks);
		gp_slurm_add_job_cpus(&(struct gpupod_node){.hardware = &hardware}, &slurm,
				      &job_cores, &cpus);
		assert_cpus(&cpus, cases[i].added);
	}
}

static void masks_of_any_width_are_joined(void **state)
{
	cpu_set_t cpus;

	(void)state;
	gp_slurm_masks_parse("0x00000000000000010000000000000000,0x3,nonsense", &cpus);
	assert_cpus(&cpus, "0-1,64");
	gp_slurm_masks_parse(NULL, &cpus);
	assert_cpus(&cpus, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slurms_cores_become_the_kernels_cpus),
		cmocka_unit_test(the_jobs_cores_are_read_as_the_steps_were),
		cmocka_unit_test(masks_of_any_width_are_joined),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
