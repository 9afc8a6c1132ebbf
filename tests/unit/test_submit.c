/* The rules from job_desc to job_desc, with what sbatch never sends but slurmrestd may. */
#include <errno.h>
#include <string.h>

#include "common/array.h"
#include "job_submit/constraint.h"
#include "job_submit/gres.h"
#include "tests/unit/jobs.h"
#include "tests/unit/support.h"

#define BOUND "partition=gpu;features=gpupod;"
#define TWO_NODES "min_nodes=2;max_nodes=2;"
#define SHARED_POD POD_CONF "exclusive = no\n"
#define UNCHANGED NULL

static int unload(void **state)
{
	(void)state;
	stop_plugin();
	return 0;
}

static void accepts(const char *job, const char *becomes)
{
	const struct outcome outcome = submit(job);

	if (outcome.result != SLURM_SUCCESS)
		fail_msg("%s: %s", job, outcome.message);
	assert_string_equal(outcome.job, becomes ? becomes : job);
}

static void refuses(const char *job, const char *saying)
{
	const struct outcome outcome = submit(job);

	if (outcome.result == SLURM_SUCCESS)
		fail_msg("%s was accepted as %s", job, outcome.job);
	assert_contains(outcome.message, saying);
}

static void gres_items_are_read_as_slurm_reads_them(void **state)
{
	static const struct {
		const char *text, *name, *type;
		uint32_t count;
	} cases[] = {
		{GP_GRES_PREFIX "gpu", "gpu", "", 1},
		{GP_GRES_PREFIX "gpu:08", "gpu", "", 8},
		{GP_GRES_PREFIX "gpu:a100", "gpu", "a100", 1},
		{GP_GRES_PREFIX "gpu:1g.5gb", "gpu", "1g.5gb", 1},
		{GP_GRES_PREFIX "gpu:2080ti:2", "gpu", "2080ti", 2},
		{GP_GRES_PREFIX "gpu:rtx_2080_ti=3", "gpu", "rtx_2080_ti", 3},
		{GP_GRES_PREFIX "gpu:2K", "gpu", "", 2048},
		{GP_GRES_PREFIX "gpu:1MiB", "gpu", "", 1 << 20},
		{GP_GRES_PREFIX "gpu:2kb", "gpu", "", 2000},
		{"cpu=2,," GP_GRES_PREFIX "gpufoo=4,", "gpufoo", "", 4},
		{"x" GP_GRES_PREFIX "gpu:4", "gpu", "", 4},
	};

	(void)state;
	for (size_t i = 0; i < GP_LENGTH(cases); i++) {
		const char *cursor = cases[i].text;
		struct gp_gres gres;

		assert_true(gp_gres_next(&cursor, &gres));
		assert_null(gres.fault);
		assert_true(gp_span_equals(gres.name, cases[i].name));
		assert_true(gp_span_equals(gres.type, cases[i].type));
		assert_int_equal(gres.count, cases[i].count);
		assert_false(gp_gres_next(&cursor, &gres));
	}
}

static void malformed_gres_is_refused_with_its_cause(void **state)
{
	(void)state;
	start_plugin(POD_CONF);
	refuses("tres_per_node=@gpu:", "\"gpu:\" is malformed: its count is not a whole number");
	refuses("tres_per_node=@gpu:+4", "not a whole number");
	refuses("tres_per_node=@gpu:k,@gpu:4", "not a whole number");
	refuses("tres_per_node=@gpu:a100:four", "not a whole number");
	refuses("tres_per_task=@gpu=many", "not a whole number");
	refuses("tres_per_node=@gpu::4", "its type is empty");
	refuses("tres_per_job=@gpu:18446744073709551624", "too large");
	refuses("tres_per_node=@gpu:4,@5,@gpu:8", "it has no name");
	refuses("tres_per_node=@gpu:\n\"4", "\"gpu:??4\"");
	accepts("partition=cpu;tres_per_node=@gpu:", UNCHANGED);
	accepts("tres_per_node=@bandwidth:lustre:40G,@scratch:", UNCHANGED);
}

static void constraints_imply_a_pod_by_slurms_grammar(void **state)
{
	static const struct {
		const char *text;
		gp_mask implied;
		uint32_t nodes;
	} cases[] = {
		{"p", 1, 0},       {" a,p\t", 1, 0},      {"a|b&p", 1, 0},
		{"(a|b)&p", 1, 0}, {"[a|b]&p", 1, 0},     {"p&[a|b]", 1, 0},
		{"p&(a|b)", 1, 0}, {"p|", 1, 0},          {"(p&a)|(p&b)", 1, 0},
		{"p&q", 3, 0},     {"p|a", 0, 0},         {"p&a|b", 0, 0},
		{"[p|q]", 0, 0},   {"P", 0, 0},           {"pp", 0, 0},
		{"p*2", 0, 2},     {"[a*1&b*3]&p", 1, 4}, {"[(a&p)*1&(b&p)*1]", 0, 2},
	};
	static const char *const malformed[] = {
		"&p", "p||a", "(p",    "p)",   "((p))", "[a|b]&[p|q]", "([p])",
		"p*", "p*0",  "(p*2)", "(p)a", "p a",   "[]",
	};
	struct gp_pod pods[] = {{.name = "p"}, {.name = "q"}};
	const struct gp_config config = {.pods = pods, .pod_count = GP_LENGTH(pods)};
	struct gp_constraint constraint;

	(void)state;
	for (size_t i = 0; i < GP_LENGTH(cases); i++) {
		gp_constraint_read(cases[i].text, &config, &constraint);
		if (constraint.fault || constraint.implied != cases[i].implied ||
		    constraint.nodes != cases[i].nodes)
			fail_msg("misread %s", cases[i].text);
	}
	for (size_t i = 0; i < GP_LENGTH(malformed); i++) {
		gp_constraint_read(malformed[i], &config, &constraint);
		if (!constraint.fault || constraint.implied)
			fail_msg("took %s", malformed[i]);
	}
}

static void other_jobs_are_untouched(void **state)
{
	(void)state;
	start_plugin(POD_CONF);
	accepts("min_nodes=4;num_tasks=2000", UNCHANGED);
	accepts("min_nodes=2;tres_per_node=@gpu:0,@shard:4,@mps:50", UNCHANGED);
	accepts("min_nodes=2;tres_per_node=@gpu:a100:1,@gpu:v100:1", UNCHANGED);
	accepts("min_nodes=2;tres_per_node=@gpu:a100_3g.20gb:2", UNCHANGED);
	accepts("min_nodes=2;tres_per_node=@gpu:9", UNCHANGED);
	accepts("exc_nodes=pod[01-09],pod[05-18];min_nodes=2;tres_per_node=@gpu:2", UNCHANGED);
	accepts("partition=gp,gpus;min_nodes=2;tres_per_node=@gpu:2", UNCHANGED);
	accepts("features= big ", "features=big");
}

static void totals_are_tied_to_the_nodes_that_they_fill(void **state)
{
	(void)state;
	start_plugin(SHARED_POD);
	accepts(BOUND "tres_per_job=@gpu:a100:16",
		BOUND TWO_NODES "tres_per_job=@gpu:a100:16;tres_per_node=@gpu:a100:8");
	accepts(BOUND "tres_per_job=@gpu:16;tres_per_task=cpu=2,@gpu=2", BOUND TWO_NODES
		"num_tasks=8;tres_per_job=@gpu:16;tres_per_node=@gpu:8;tres_per_task=cpu=2,@gpu=2");
	accepts(BOUND "min_nodes=1;max_nodes=4;tres_per_job=@gpu:8",
		BOUND "min_nodes=1;max_nodes=1;tres_per_job=@gpu:8;tres_per_node=@gpu:8");
	/* With a fixed node count Slurm derives a task per node, and the total from the tasks. */
	refuses(BOUND TWO_NODES "tres_per_job=@gpu:16;tres_per_task=@gpu:1", "rule R5");
	refuses(BOUND "num_tasks=8;tres_per_task=@gpu:3", "rule R5");
	refuses(BOUND "min_nodes=3;tres_per_job=@gpu:16", "rule R5");
}

static void a_second_node_can_be_implied(void **state)
{
	(void)state;
	start_plugin(POD_CONF);
	refuses(BOUND "req_nodes=pod[01-02];tres_per_node=@gpu:1", "on 2 nodes");
	refuses(BOUND "num_tasks=4;ntasks_per_node=2;tres_per_node=@gpu:1", "takes 2 nodes");
	refuses(BOUND "num_tasks=3;cpus_per_task=100;tres_per_node=@gpu:1", "takes 2 nodes");
	refuses(BOUND "min_cpus=257;tres_per_node=@gpu:1", "takes 2 nodes");
	refuses(BOUND "tres_per_job=@gpu:4;cpus_per_tres=@gpu:100", "takes 2 nodes");
	refuses(BOUND "tres_per_node=@gpu:1;het_job_offset=0", "heterogeneous");
	refuses(BOUND "req_nodes=feature{rack1};tres_per_node=@gpu:1", "rule R5");
	accepts(BOUND "req_nodes=pod01,pod01;tres_per_node=@gpu:1",
		BOUND "req_nodes=pod01,pod01;max_nodes=1;tres_per_node=@gpu:1");
	accepts(BOUND "num_tasks=999;tres_per_node=@gpu:1;overcommit=1",
		BOUND "max_nodes=1;num_tasks=999;tres_per_node=@gpu:1;overcommit=1");
}

static void a_refusal_stands_alone(void **state)
{
	(void)state;
	start_plugin(POD_CONF);
	assert_string_equal(submit("partition=cpu,urgent;features=a|b&gpupod;" TWO_NODES
				   "tres_per_node=@gpu:a100:4")
				    .message,
			    "gpupod: This job asks for 4 a100 GPUs per node on 2 nodes. A "
			    "multi-node job in pod "
			    "gpupod must ask for all 8 GPUs of each node (rule R5).\n"
			    "gpupod: First check that the job scales to all 8 GPUs of one node.\n"
			    "gpupod: In place of its node, task and GPU options, use: "
			    "-p urgent -C 'a|b&gpupod' -N2 --gres=gpu:a100:8");
	refuses("features=gpupod&a'b;" TWO_NODES "tres_per_node=@gpu:4", "-C gpupod -N2");
	refuses(BOUND "min_nodes=500;tres_per_node=@gpu:4", "-N18 ");
}

static void several_pods_are_judged_together(void **state)
{
	(void)state;
	start_plugin(SHARED_POD HOPPER_CONF "exclusive = no\n");
	accepts(TWO_NODES "tres_per_node=@gpu:4",
		"partition=gpu;features=hopper;" TWO_NODES "tres_per_node=@gpu:4");
	accepts(TWO_NODES "tres_per_node=@gpu:2",
		"exc_nodes=pod[01-18],hop[1-4];" TWO_NODES "tres_per_node=@gpu:2");
	accepts("features=ib;exc_nodes=x1;" TWO_NODES "tres_per_job=@gpu:8",
		"features=ib;exc_nodes=x1,pod[01-18];" TWO_NODES
		"tres_per_job=@gpu:8;tres_per_node=@gpu:4");
	accepts("tres_per_job=@gpu:8", "max_nodes=1;tres_per_job=@gpu:8");
}

static void notes_replace_inherited_ones_in_the_environment(void **state)
{
	(void)state;
	start_plugin(POD_CONF);
	accepts("env=A=1;env=GPUPOD_SUBMIT_NOTE=old;env=GPUPOD_SUBMIT_NOTES=2",
		"env=A=1;env=GPUPOD_SUBMIT_NOTES=2");
	accepts("features=gpupod;tres_per_node=@gpu:1;env=GPUPOD_SUBMIT_NOTE=old", BOUND
		"max_nodes=1;tres_per_node=@gpu:1;env=GPUPOD_SUBMIT_NOTE=gpupod: No partition was "
		"named, so this job uses the pod's: gpu.");
}

static void a_warned_job_gets_its_share_of_the_nics(void **state)
{
	(void)state;
	start_plugin(POD_CONF "partial_nodes = warn\nnic_gres = efa:fast\nnics_per_node = 4\n");
	accepts(BOUND TWO_NODES "tres_per_node=@gpu:3",
		BOUND TWO_NODES "tres_per_node=@gpu:3,@efa:fast:2");
	accepts(BOUND TWO_NODES "tres_per_node=@gpu:3,@efa:0", UNCHANGED);
	accepts(BOUND TWO_NODES "ntasks_per_tres=2;tres_per_node=@gpu:3", UNCHANGED);
}

static void slurms_own_quirks_cost_no_job(void **state)
{
	(void)state;
	start_plugin(SHARED_POD "nic_gres = nic\nnics_per_node = 8\n");
	accepts(BOUND TWO_NODES "ntasks_per_node=2;tres_per_node=@gpu:8;cpus_per_tres=@gpu:4",
		BOUND TWO_NODES "ntasks_per_node=2;cpus_per_task=16;tres_per_node=@gpu:8,@nic:8");
	accepts(BOUND "sockets_per_node=1;tres_per_job=@gpu:2;tres_per_socket=@gpu:1",
		BOUND "max_nodes=1;sockets_per_node=1;tres_per_job=@gpu:2;tres_per_socket=@gpu:1");
	accepts("prefer=ib*2;req_nodes=x[1-2];tres_per_node=@gpu:4",
		"prefer=ib*2;req_nodes=x[1-2];exc_nodes=pod[01-18];tres_per_node=@gpu:4");
	refuses("features=volta;req_nodes=pod[01-02];tres_per_node=@gpu:4", "-C gpupod -N2");
	refuses(BOUND "num_tasks=12;threads_per_core=1;cpus_per_task=32;tres_per_task=@gpu:1",
		"--cpus-per-task=16");
	refuses(BOUND "num_tasks=30;pn_min_memory=0x8000000000010000;tres_per_node=@gpu:1", "-N3 ");
	refuses(BOUND TWO_NODES "num_tasks=64;tres_per_node=@gpu:1;cpus_per_tres=@gpu:2",
		"--ntasks=32");
	refuses(BOUND "num_tasks=12;pn_min_cpus=32;tres_per_task=@gpu:1", "--cpus-per-task=4");
}

static void updates_pass_only_when_they_show_themselves_safe(void **state)
{
	static const char *const safe[] = {
		"time_limit=5;cpus_per_task=4;reservation=r",
		"min_nodes=1;max_nodes=1",
		"min_nodes=0",
		"partition=cpu;min_nodes=4;features=",
		"exc_nodes=pod[01-18],hop[1-4];min_nodes=4",
		"min_nodes=4;tres_per_node=@gpu:8",
		"min_nodes=4;tres_per_node=@gpu:h100:4;features=hopper",
		"tres_per_node=@gpu:8;time_limit=5",
	};
	static const char *const unsafe[] = {
		"min_nodes=0;max_nodes=0",
		"max_nodes=1;tres_per_node=@gpu:2",
		"partition=",
		"partition=cpu;exc_nodes=",
		"exc_nodes=pod[01-18]",
		"min_nodes=4;tres_per_node=@gpu:4",
		"min_nodes=4;tres_per_node=@gpu:8;time_limit=5",
		"min_nodes=4;tres_per_node=@gpu:8;features=gpupod&typo",
		"min_nodes=4;tres_per_node=@gpu:8;partition=gpu",
		"tres_per_node=@nic:1",
		"cpus_per_tres=@gpu:4",
		"ntasks_per_tres=2",
	};

	(void)state;
	start_plugin(POD_CONF HOPPER_CONF);
	for (size_t i = 0; i < GP_LENGTH(safe); i++) {
		if (update(safe[i]).result != SLURM_SUCCESS)
			fail_msg("refused %s", safe[i]);
	}
	for (size_t i = 0; i < GP_LENGTH(unsafe); i++) {
		if (update(unsafe[i]).result != ESLURM_ACCESS_DENIED)
			fail_msg("passed %s", unsafe[i]);
	}
}

static void edits_of_one_size_within_one_tick_are_seen(void **state)
{
	(void)state;
	start_plugin(NULL);
	for (int i = 0; i < 200; i++) {
		write_conf(i % 2 ? POD_CONF "partial_nodes = reject"
				 : POD_CONF "partial_nodes = warn  ");
		assert_int_equal(submit(BOUND TWO_NODES "tres_per_node=@gpu:4").result != 0, i % 2);
	}
}

static void an_earlier_plugins_message_is_kept_and_errno_is_clear(void **state)
{
	job_desc_msg_t job;
	char *message =
		slurm_xcalloc(1, sizeof("first"), true, false, __FILE__, __LINE__, __func__);

	(void)state;
	start_plugin(NULL);
	memcpy(message, "first", sizeof("first"));
	slurm_init_job_desc_msg(&job);
	job.tres_per_job = GP_GRES_PREFIX "gpu:1";
	assert_int_equal(job_submit(&job, SOME_USER, &message), ESLURM_ACCESS_DENIED);
	assert_int_equal(errno, 0);
	assert_contains(message, "first\ngpupod: Jobs with GPUs are refused");
	slurm_xfree((void **)&message);
}

#define WITH_PLUGIN(test) cmocka_unit_test_teardown(test, unload)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gres_items_are_read_as_slurm_reads_them),
		cmocka_unit_test(constraints_imply_a_pod_by_slurms_grammar),
		WITH_PLUGIN(malformed_gres_is_refused_with_its_cause),
		WITH_PLUGIN(other_jobs_are_untouched),
		WITH_PLUGIN(totals_are_tied_to_the_nodes_that_they_fill),
		WITH_PLUGIN(a_second_node_can_be_implied),
		WITH_PLUGIN(a_refusal_stands_alone),
		WITH_PLUGIN(several_pods_are_judged_together),
		WITH_PLUGIN(notes_replace_inherited_ones_in_the_environment),
		WITH_PLUGIN(a_warned_job_gets_its_share_of_the_nics),
		WITH_PLUGIN(slurms_own_quirks_cost_no_job),
		WITH_PLUGIN(updates_pass_only_when_they_show_themselves_safe),
		WITH_PLUGIN(edits_of_one_size_within_one_tick_are_seen),
		WITH_PLUGIN(an_earlier_plugins_message_is_kept_and_errno_is_clear),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
