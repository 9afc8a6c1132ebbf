/*
 * gpupod-monitor. This process touches no file and no socket: children do, under time limits, so
 * that it ends in time whatever hangs.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/monitor/drain.h"
#include "cli/monitor/examine.h"
#include "cli/monitor/metrics.h"
#include "common/base/clock.h"
#include "common/os/cgroup.h"
#include "common/os/detach.h"

#define LIMIT_S 29

static const char help[] =
	"Usage: gpupod-monitor\n"
	"Checks this node, drains or resumes it if `drain` is set, and writes `metrics_file`.\n"
	"For HealthCheckProgram= in slurm.conf, NHC or a timer.\n\n"
	"Exit status: 0 it did its work, whatever the node's health; 2 it could not.\n";

/* A job's cgroups would hide devices, and its end would kill the monitor. */
static void leave_caller(void)
{
	struct gpupod_error ignored;
	struct gp_root root;
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	/* The last resort, as for output that nobody reads. */
	signal(SIGALRM, SIG_DFL);
	alarm(LIMIT_S);
	if (gp_root_open(&root, "/", &ignored))
		gp_cgroup_leave_job(&root, 0);
	gp_root_close(&root);
}

static bool configure(struct gp_run *run, struct gpupod_error *error)
{
	if (!gp_slurmd_read(&run->slurmd, error))
		return false;
	if ((*run->slurmd.conf && setenv("SLURM_CONF", run->slurmd.conf, 1) < 0) ||
	    setenv("SLURMD_NODENAME", run->slurmd.node, 1) < 0)
		return gp_fail_memory(error);
	/* A launch does not wait again for what has stalled. */
	run->config = gpupod_config_load(NULL, run->slurmd.arguments,
					 run->after_stopped_launch ? 0 : GPUPOD_RETRY, error);
	return run->config;
}

/* Returns `succeeded`. */
static bool log_unless(bool succeeded, const struct gpupod_error *error, struct gp_text *log)
{
	if (!succeeded)
		gp_text_add(log, "the monitor: %s\n", error->message);
	return succeeded;
}

static void print_failures(const struct gp_results *results)
{
	gp_for_each_result (result, results) {
		if (result->status == GPUPOD_FAIL)
			printf("fail: %s: %s: %s\n", result->part.check, result->part.subject,
			       result->detail);
	}
}

int main(int argc, char *argv[])
{
	static const struct option options[] = {{0}};
	static const struct gp_cli_syntax syntax = {.help = help, .options = options};
	struct gp_run run = {.start_ms = gp_now_ms(),
			     .after_stopped_launch = getenv(GP_STOPPED_LAUNCH_VARIABLE)};
	struct gp_results results = {0};
	struct gp_metrics metrics = {.results = &results};
	struct gp_text log = {0};
	struct gpupod_error error;
	enum gp_exit status;

	if (!gp_cli_parse(argc, argv, &syntax, NULL, &status))
		return (int)gp_cli_finish(status);
	leave_caller();
	if (run.after_stopped_launch)
		gp_close_all_but((int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, 3);

	bool done = log_unless(configure(&run, &error), &error, &log);
	if (done) {
		done = log_unless(gp_examine(&run, &results, &error), &error, &log);
		done &= log_unless(
			gp_drain_or_resume(&run, &results, &metrics.standing, &log, &error), &error,
			&log);
		metrics.has_trouble = !done;
		done &= log_unless(gp_metrics_write(&run, &metrics, &error), &error, &log);
	}
	gp_run_log(&run, gp_text_string(&log));
	if (!run.after_stopped_launch)
		print_failures(&results);
	gp_text_free(&log);
	free(results.items);
	gpupod_config_free(run.config);
	return (int)gp_cli_finish(done ? GP_EXIT_FINE : GP_EXIT_BAD_INPUT);
}
