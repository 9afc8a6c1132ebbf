#include "tests/unit/support.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/os/child.h"

enum conduct {
	ANSWER,
	REFUSE,
	CRASH,
	HANG,
};

static bool behave(struct gp_child *child, const void *input, void *result,
		   struct gpupod_error *error)
{
	const enum conduct conduct = *(const enum conduct *)input;

	(void)child;
	*(int *)result = 42;
	if (conduct == CRASH)
		raise(SIGKILL);
	if (conduct == HANG)
		pause();
	return conduct == ANSWER || gp_fail(error, "it refused");
}

static void every_end_of_a_child_is_reported_and_reaped(void **state)
{
	static const struct {
		enum conduct conduct;
		unsigned time_limit_ms;
		enum gp_child_outcome outcome;
		const char *message;
	} cases[] = {
		{ANSWER, 60000, GP_CHILD_DONE, ""},
		{REFUSE, 60000, GP_CHILD_FAILED, "it refused"},
		{CRASH, 60000, GP_CHILD_FAILED, "the work crashed"},
		{HANG, 50, GP_CHILD_TIMED_OUT, "the work did not answer within 0.05 s"},
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		const struct gp_child_work work = {{"the work", 0, cases[i].time_limit_ms},
						   behave,
						   &cases[i].conduct,
						   sizeof(int)};
		struct gpupod_error error = {""};
		int result = 0;

		assert_int_equal(gp_child_run(NULL, &work, &result, NULL, &error),
				 cases[i].outcome);
		assert_string_equal(error.message, cases[i].message);
		assert_int_equal(result, cases[i].conduct == ANSWER ? 42 : 0);
		if (cases[i].conduct != HANG)
			assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
	}
}

#define STAGES 4

/* Its text is more than a pipe holds. */
static bool go_through_stages(struct gp_child *child, const void *input, void *result,
			      struct gpupod_error *error)
{
	struct gpupod_error *const skipped = result;
	int ignored;

	for (unsigned i = 0; i < STAGES; i++) {
		const enum conduct *const conduct = (const enum conduct *)input + i;
		const struct gp_stage stage = {"a part", i, *conduct == HANG ? 50 : 60000};

		if (gp_child_stage(child, stage, &skipped[i]) &&
		    behave(child, conduct, &ignored, error))
			gp_text_add(gp_child_text(child), "%-100000u", i);
	}
	return true;
}

static void a_stage_that_hangs_or_crashes_costs_only_itself(void **state)
{
	static const enum conduct conducts[STAGES] = {ANSWER, CRASH, ANSWER, HANG};
	struct gpupod_error skipped[STAGES];
	const struct gp_child_work work = {
		{"the work", 0, 60000}, go_through_stages, conducts, sizeof(skipped)};
	struct gp_text text = {0};
	struct gpupod_error error;

	(void)state;
	assert_int_equal(gp_child_run(NULL, &work, skipped, &text, &error), GP_CHILD_DONE);
	assert_string_equal(skipped[0].message, "");
	assert_string_equal(skipped[1].message, "a part crashed");
	assert_string_equal(skipped[3].message, "a part did not answer within 0.05 s");
	assert_int_equal(text.length, 200000);
	assert_true(text.data[0] == '0' && text.data[100000] == '2');
	gp_text_free(&text);
}

static bool is_a_pipe(struct gp_child *child, const void *fd, void *result,
		      struct gpupod_error *error)
{
	(void)child, (void)error;
	*(bool *)result = lseek(*(const int *)fd, 0, SEEK_CUR) < 0;
	return true;
}

/* srun would wait for a socket that a stuck child of slurmstepd held. */
static void a_child_holds_no_pipe_of_its_parents(void **state)
{
	struct gpupod_error error;
	bool held = true;
	int ends[2];

	(void)state;
	assert_int_equal(pipe(ends), 0);

	const struct gp_child_work work = {
		{"the work", 0, 60000}, is_a_pipe, &ends[1], sizeof(held)};
	assert_int_equal(gp_child_run(NULL, &work, &held, NULL, &error), GP_CHILD_DONE);
	assert_false(held);
}

static void users_stalls_never_push_out_roots(void **state)
{
	struct gp_stalls stalls = {0};

	(void)state;
	for (uint64_t id = 1; id <= 3ULL * GP_MAX_STALLS; id++)
		gp_stalls_add(&stalls, (struct gp_stall){id, gp_uptime_s(), id == 1 ? 0 : 1000});
	assert_true(gp_stalls_hold(&stalls, 1) && gp_stalls_hold(&stalls, 3ULL * GP_MAX_STALLS));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_end_of_a_child_is_reported_and_reaped),
		cmocka_unit_test(a_stage_that_hangs_or_crashes_costs_only_itself),
		cmocka_unit_test(a_child_holds_no_pipe_of_its_parents),
		cmocka_unit_test(users_stalls_never_push_out_roots),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
