/* Concurrent submissions, updates, snapshots and edits of gpupod.conf, under ThreadSanitizer. */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "common/base/array.h"
#include "tests/unit/jobs.h"
#include "tests/unit/support.h"

static atomic_bool working;
static atomic_uint wrong;

static void *submit_jobs(void *unused)
{
	while (working) {
		const struct outcome kept_off =
			submit("req_nodes=x1;min_nodes=2;tres_per_node=@gpu:2");
		const struct outcome bound =
			submit("features=gpupod;min_nodes=2;tres_per_node=@gpu:4");

		wrong += !strstr(kept_off.job, "exc_nodes=");
		wrong += bound.result == SLURM_SUCCESS && !strstr(bound.job, "gpu:8");
		wrong += update("min_nodes=2").result == SLURM_SUCCESS;
		/* Each of these asks for a new snapshot. */
		wrong += submit("partition=new;max_nodes=1").result != SLURM_SUCCESS;
		usleep(1000);
	}
	return unused;
}

static void every_decision_follows_one_good_configuration(void **state)
{
	static const char *const versions[] = {
		POD_CONF "partial_nodes = complete\n[submit]\nexempt_users = root",
		"[pod gpupod]\nnodes = po[",
		POD_CONF HOPPER_CONF "[submit]\nexempt_groups = root",
		POD_CONF,
	};
	pthread_t threads[4];

	(void)state;
	start_plugin(POD_CONF);
	working = true;
	for (size_t i = 0; i < GP_LENGTH(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, submit_jobs, NULL), 0);
	for (size_t i = 0; i < GP_LENGTH(versions); i++) {
		write_conf(versions[i]);
		await_log("gpupod.conf");
	}
	working = false;
	for (size_t i = 0; i < GP_LENGTH(threads); i++)
		pthread_join(threads[i], NULL);
	stop_plugin();
	assert_int_equal(wrong, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_decision_follows_one_good_configuration),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
