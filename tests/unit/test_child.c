#include "tests/unit/support.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/os/child.h"

enum conduct {
	ANSWER,
	REFUSE,
	CRASH,
	HANG,
};

static bool behave(const void *input, void *result, struct gpupod_error *error)
{
	const enum conduct conduct = *(const enum conduct *)input;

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
		const struct gp_child_work work = {"the work", behave, &cases[i].conduct,
						   sizeof(int), cases[i].time_limit_ms};
		struct gpupod_error error = {""};
		int result = 0;

		assert_int_equal(gp_child_run(&work, &result, &error), cases[i].outcome);
		assert_string_equal(error.message, cases[i].message);
		assert_int_equal(result, cases[i].conduct == ANSWER ? 42 : 0);
		if (cases[i].conduct != HANG)
			assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_end_of_a_child_is_reported_and_reaped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
