/* Cgroups as files in a folder. tests/guest/test_cgroups.py has real ones, of v2. */
#include "tests/unit/support.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/os/cgroup.h"

#define JOB "/slurm/uid_1/job_7"

static const char tree[] =
	"mkdir -p proc/self proc/11 proc/12 proc/13 sys/fs/cgroup/devices sys/fs/cgroup/memory"
	" sys/fs/cgroup/freezer" JOB "/step_0\n"
	"printf '5:freezer:" JOB "\\n4:devices:/\\n' >proc/self/cgroup\n"
	"for pid in 11 12 13; do\n"
	"  echo $pid >>sys/fs/cgroup/freezer" JOB "/step_0/cgroup.procs\n"
	"  printf '5:freezer:" JOB "/step_0\\n4:devices:" JOB "/step_0\\n3:memory:/other\\n'"
	" >proc/$pid/cgroup\n"
	"done\n"
	"printf 'Name: ours\\nShdPnd: 0000000000000100\\n' >proc/11/status\n"
	"printf 'Name: ours\\nShdPnd: 0000000000004000\\n' >proc/12/status\n"
	"printf 'Name: python\\nShdPnd: 0000000000000100\\n' >proc/13/status\n"
	"for top in freezer devices memory; do touch sys/fs/cgroup/$top/cgroup.procs; done";

static void run_in(const char *folder, const char *script)
{
	struct gp_text command = {0};

	gp_text_add(&command, "set -e; cd %s; %s", folder, script);
	assert_int_equal(system(command.data), 0); /* NOLINT(cert-env33-c) */
	gp_text_free(&command);
}

static void assert_moved_to(const struct gp_root *root, const char *hierarchy, const char *pid)
{
	char text[16];

	assert_true(
		gp_root_read(root, text, sizeof(text), "sys/fs/cgroup/%s/cgroup.procs", hierarchy));
	assert_string_equal(text, pid);
}

static char folder[] = "/tmp/gpupod-cgroup-XXXXXX";
static struct gp_root root;

static void make_tree(const char *script)
{
	if (geteuid() != 0) {
		print_message("only root moves a process between cgroups\n");
		skip();
	}
	run_in(folder, script);
}

static void with_v1_only_our_killed_child_leaves_and_only_the_jobs_cgroups(void **state)
{
	(void)state;
	make_tree(tree);
	gp_cgroup_release_stuck(&root, "ours");
	assert_moved_to(&root, "freezer", "11");
	assert_moved_to(&root, "devices", "11");
	assert_moved_to(&root, "memory", "");
}

static void where_the_top_takes_no_process_slurms_own_cgroup_does(void **state)
{
	(void)state;
	make_tree("mkdir -p proc/21 sys/fs/cgroup/a.scope/system\n"
		  "touch sys/fs/cgroup/a.scope/system/cgroup.procs\n"
		  "echo 0::/a.scope/s5K1KKYAYG5D00/step_0/slurm >proc/21/cgroup");
	gp_cgroup_leave_job(&root, 21);
	assert_moved_to(&root, "a.scope/system", "21");
}

static int set_up(void **state)
{
	struct gpupod_error error;

	(void)state;
	return mkdtemp(folder) && gp_root_open(&root, folder, &error) ? 0 : -1;
}

static int tear_down(void **state)
{
	(void)state;
	gp_root_close(&root);
	run_in(folder, "rm -r \"$PWD\"");
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(with_v1_only_our_killed_child_leaves_and_only_the_jobs_cgroups),
		cmocka_unit_test(where_the_top_takes_no_process_slurms_own_cgroup_does),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
