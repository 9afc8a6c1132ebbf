/* gpupod report: what the history holds about a job. */
#include <stdio.h>

#include "cli/history/faults.h"
#include "cli/history/files.h"
#include "cli/history/memory.h"
#include "cli/history/outliers.h"
#include "cli/history/print.h"
#include "cli/node_options.h"

enum option_id {
	CONFIG = 1,
	HISTORY,
	JSON,
};

struct settings {
	const char *job;
	const char *config_path;
	struct gp_texts paths;
	bool json;
};

static bool accept_option(void *target, int id, const char *value, struct gpupod_error *error)
{
	struct settings *const settings = target;

	if (id == CONFIG)
		settings->config_path = value;
	else if (id == HISTORY)
		GP_APPEND(&settings->paths, value);
	else
		settings->json = true;
	return !value || *value || gp_fail(error, "the value is empty");
}

static const struct gp_cli_syntax syntax = {
	.help = "Usage: gpupod report JOB [OPTION]...\n"
		"Shows a past job's faults, the node or rail that stood out, and its steps.\n"
		"JOB is 123, a step 123.0 or 123.batch, an array's task 123_4, or a component "
		"123+1.\n\n"
		"  --history PATH       a file, a path with %n, a folder or -, in place of the "
		"history key\n"
		"  --config FILE        in place of the gpupod.conf beside slurm.conf\n"
		"  --json               print JSON, with the job's lines in full\n\n"
		"Exit status: 0 fine, 1 a check failed in the job, 2 bad usage or no line of the "
		"job.\n",
	.options = (const struct option[]){{"history", required_argument, NULL, HISTORY},
					   {"config", required_argument, NULL, CONFIG},
					   {"json", no_argument, NULL, JSON},
					   {0}},
	.takes_operands = true,
	.accept = accept_option,
};

/* Options may come before and after the job. */
static bool parse(int argc, char *argv[], struct settings *settings, enum gp_exit *status)
{
	struct gp_cli_syntax rest = syntax;

	if (!gp_cli_parse(argc, argv, &syntax, settings, status))
		return false;
	if (optind == argc) {
		*status = gp_cli_refuse("name a job; see --help");
		return false;
	}
	settings->job = argv[optind];
	argv[optind] = argv[0];
	rest.takes_operands = false;
	return gp_cli_parse(argc - optind, argv + optind, &rest, settings, status);
}

static bool add_configured_path(struct settings *settings, struct gpupod_error *error)
{
	struct gp_cli_node node = {.config_path = settings->config_path};
	const bool loaded = gp_cli_node_configure(&node, error);
	const char *const path = loaded ? gpupod_config_get(node.config, "history") : NULL;

	if (path)
		GP_APPEND(&settings->paths, gp_intern(path));
	else if (loaded)
		gp_fail(error, "no history is kept: set 'history' under [node] in gpupod.conf, or "
			       "give --history");
	gp_cli_node_close(&node);
	return settings->paths.count > 0;
}

static void say_notes(const struct gp_texts *notes)
{
	fflush(stdout);
	for (size_t i = 0; i < notes->count; i++)
		gp_cli_say(gp_internf("note: %s", notes->items[i]));
}

static enum gp_exit report_on(const struct settings *settings, struct gp_scan *scan)
{
	struct gp_job_report report = {
		.name = gp_internf("%.*s", GP_SPAN(gp_trimmed(settings->job))),
		.job = gp_job_assemble(&scan->entries),
		.notes = gp_scan_notes(scan),
	};

	if (report.job.count == 0) {
		say_notes(&report.notes);
		if (scan->files_read == 0)
			return gp_cli_refuse("no file of the history could be read");
		return gp_cli_refuse("job %s is not in the history (%zu file%s read); a step is "
				     "added when it ends",
				     report.name, scan->files_read,
				     scan->files_read == 1 ? "" : "s");
	}
	if (report.job.most_runs > 1)
		GP_APPEND(&report.notes,
			  gp_internf("there are %u runs: the job was requeued, or its number was "
				     "used again",
				     report.job.most_runs));
	report.faults = gp_find_faults(&report.job);
	report.outliers = gp_find_outliers(&report.job);
	if (settings->json)
		gp_job_report_print_json(&report);
	else
		gp_job_report_print_text(&report);
	say_notes(&report.notes);
	return report.faults.count && gp_remark_is_failure(report.faults.items)
		       ? GP_EXIT_CHECK_FAILED
		       : GP_EXIT_FINE;
}

static enum gp_exit run(int argc, char *argv[])
{
	struct settings settings = {0};
	struct gp_scan scan = {0};
	struct gpupod_error error;
	enum gp_exit status;

	if (!parse(argc, argv, &settings, &status))
		return status;
	if (!gp_query_parse(settings.job, &scan.query, &error) ||
	    (settings.paths.count == 0 && !add_configured_path(&settings, &error)))
		return gp_cli_refuse("%s", error.message);
	scan.keeps_json = settings.json;
	for (size_t i = 0; i < settings.paths.count; i++)
		gp_scan_path(&scan, settings.paths.items[i]);
	return report_on(&settings, &scan);
}

int main(int argc, char *argv[])
{
	return (int)gp_cli_finish(run(argc, argv));
}
