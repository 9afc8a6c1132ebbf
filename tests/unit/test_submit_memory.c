/* Failed allocations and leaks in the job_submit plugin and the configuration reader. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/array.h"
#include "tests/unit/fallible.h"
#include "tests/unit/jobs.h"
#include "tests/unit/support.h"

#define CONF                                                                                       \
	POD_CONF "partial_nodes = complete\nnic_gres = nic\nnics_per_node = 8\n" HOPPER_CONF       \
		 "[submit]\nexempt_users = root, nobody-here\n[node]\nrails = a,b\n[env]\nA = 1\n"

/* Between them they take every path that allocates. */
static const char *const jobs[] = {
	("features= gpupod;prefer=a|b;min_nodes=2;tres_per_job=@gpu:4;tres_per_task=cpu=1,@gpu=1;"
	 "cpus_per_tres=@gpu:64;mem_per_tres=@gpu:500000;env=SLURM_GPUS=4"),
	"exc_nodes=pod01;req_nodes=x1;min_nodes=2;tres_per_node=@gpu:2;env=A=1",
	"tres_per_job=@gpu:16",
	"features=hopper;min_nodes=2;tres_per_node=@gpu:2",
	"features=(gpupod",
	"",
};

/* NOLINTBEGIN(bugprone-reserved-identifier): the names of the linker's --wrap, and ASan's */
size_t __sanitizer_get_current_allocated_bytes(void);

/* clang-format off */
FALLIBLE(slurm_xcalloc,
	 (size_t count, size_t size, bool clear, bool may_fail, const char *file, int line, const char *function),
	 (count, size, clear, may_fail, file, line, function), may_fail)
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier) */

/* The plugin reads a file that is only milliseconds old again and again. */
static void start_settled(void)
{
	start_plugin(CONF);
	usleep(50000);
	submit("");
}

static void a_failed_allocation_refuses_the_job_or_changes_nothing(void **state)
{
	unsigned refusals = 0;

	(void)state;
	start_settled();
	for (size_t i = 0; i < GP_LENGTH(jobs); i++) {
		countdown = 0;
		const struct outcome usual = submit(jobs[i]);

		for (long failing = 1; countdown <= 0; failing++) {
			countdown = failing;
			const struct outcome outcome = submit(jobs[i]);

			if (outcome.result == SLURM_SUCCESS)
				assert_string_equal(outcome.job, usual.job);
			assert_true(outcome.result != SLURM_SUCCESS ||
				    usual.result == SLURM_SUCCESS);
			refusals += outcome.result != usual.result;
		}
	}
	countdown = 0;
	assert_true(refusals > 10);
	stop_plugin();
}

static void a_load_that_runs_out_of_memory_is_tried_again(void **state)
{
	long failing = 1;

	(void)state;
	start_settled();
	for (bool reached = true; reached; failing++) {
		fini();
		countdown = failing;
		init();
		reached = countdown <= 0;
		countdown = 0;
		assert_int_equal(strstr(last_logged(), "NO USABLE") != NULL, reached);
		assert_contains(submit("tres_per_job=@gpu:16").job, "features=gpupod");
	}
	assert_true(failing > 20);
	stop_plugin();
}

static void a_million_decisions_leave_nothing_behind(void **state)
{
	(void)state;
	start_settled();
	for (size_t i = 0; i < GP_LENGTH(jobs); i++)
		submit(jobs[i]);

	const size_t before = __sanitizer_get_current_allocated_bytes();
	/* As at a real site, most are plain. */
	for (size_t i = 0; i < 1000000; i++)
		submit_unseen(i % 16 ? "max_nodes=1;tres_per_node=@gpu:1"
				     : jobs[i / 16 % GP_LENGTH(jobs)]);
	assert_int_equal(__sanitizer_get_current_allocated_bytes(), before);
	stop_plugin();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_failed_allocation_refuses_the_job_or_changes_nothing),
		cmocka_unit_test(a_load_that_runs_out_of_memory_is_tried_again),
		cmocka_unit_test(a_million_decisions_leave_nothing_behind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
