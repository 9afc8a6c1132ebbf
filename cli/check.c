#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/node_options.h"
#include "cli/report.h"
#include "common/health/health.h"

struct settings {
	struct gp_cli_node target;
	bool as_json;
	bool quiet;
	bool strict;
};

enum option_id {
	JSON = 1,
	QUIET,
	STRICT,
};

static const char help[] =
	"Usage: gpupod check [OPTION]...\n"
	"Checks the node's GPUs, NVLink and rails, and that GPUDirect RDMA can "
	"work.\n\n" GP_ROOT_OPTIONS_HELP "  --quiet              print only a line for each fault\n"
	"  --strict             count a warning as a failure\n"
	"  --json               print JSON\n\n"
	"Exit status: 0 nothing failed, 1 a check failed, 2 bad usage or input.\n";

static bool accept_option(void *context, int id, const char *value, struct gpupod_error *error)
{
	struct settings *const settings = context;

	settings->as_json |= id == JSON;
	settings->quiet |= id == QUIET;
	settings->strict |= id == STRICT;
	return id <= STRICT || gp_cli_node_accept(&settings->target, id, value, error);
}

static bool run_checks(const struct gp_cli_node *target, struct gp_findings *findings,
		       struct gpupod_error *error)
{
	const struct gp_node *const node = target->node;
	struct gp_user user = {0};
	const struct gp_scope scope = gp_scope_whole_node(&target->config, node, &user);
	struct gp_facts *facts = NULL;

	if (gp_user_read(&user, environ, &node->root, error))
		facts = gp_health_read(&scope, error);
	if (facts)
		gp_health_read_as_user(&scope, facts);

	const bool good = facts && gp_health_judge(&scope, facts, findings, error);
	free(facts);
	gp_user_free(&user);
	return good;
}

static void add_row(json_object *rows, const struct gp_finding *finding, const char *subject)
{
	json_object *const row = gp_report_row(rows);

	gp_report_string(row, "id", finding->check);
	gp_report_string(row, "subject", subject);
	gp_report_string(row, "status", gp_status_name(finding->cause->status));
	gp_report_string(row, "detail", finding->detail);
	gp_report_string(row, "fix", finding->cause->fix);
}

static bool reads_the_same(const struct gp_finding *a, const struct gp_finding *b)
{
	return a->check == b->check && a->cause == b->cause && strcmp(a->detail, b->detail) == 0;
}

/* One row for a finding and all that read the same, unless an earlier row stands for them. */
static void add_merged_row(json_object *rows, const struct gp_findings *findings, size_t index)
{
	const struct gp_finding *const first = &findings->items[index];
	struct gp_text subject = {0};
	unsigned others = 0;

	for (size_t i = 0; i < findings->count; i++) {
		if (i == index || !reads_the_same(first, &findings->items[i]))
			continue;
		if (i < index)
			return;
		others++;
	}
	gp_text_add(&subject, "%s", first->subject);
	if (others)
		gp_text_add(&subject, " +%u", others);
	add_row(rows, first, gp_text_string(&subject));
	gp_text_free(&subject);
}

static void print_faults(const struct gp_findings *findings, enum gp_status status,
			 const char *before)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct gp_cause *const cause = findings->items[i].cause;
		struct gp_text line = {0};

		if (cause->status != status || !cause->fix[0] || !gp_findings_is_first(findings, i))
			continue;
		gp_findings_describe(findings, i, &line);
		printf("%s%s: %s\n", before, gp_status_name(status), gp_text_string(&line));
		gp_text_free(&line);
	}
}

static void print_findings(const struct settings *settings, const struct gp_findings *findings)
{
	static const struct gp_column columns[] = {{"CHECK", "id"},
						   {"SUBJECT", "subject"},
						   {"STATUS", "status"},
						   {"DETAIL", "detail"},
						   {0}};
	json_object *const report = gp_report_new();
	const char *const before = settings->quiet ? "" : "\n";

	gp_report_string(report, "profile", settings->target.node->profile.name);
	json_object *const rows = gp_report_array(report, "checks");
	for (size_t i = 0; i < findings->count; i++) {
		if (settings->as_json)
			add_row(rows, &findings->items[i], findings->items[i].subject);
		else
			add_merged_row(rows, findings, i);
	}
	if (settings->as_json) {
		gp_report_print_json(report);
	} else {
		if (!settings->quiet)
			gp_report_print_table(rows, columns);
		/* Failures come first, since NHC makes the first line the node's reason. */
		print_faults(findings, GP_STATUS_FAIL, before);
		print_faults(findings, GP_STATUS_WARN, before);
		if (!settings->quiet)
			print_faults(findings, GP_STATUS_UNKNOWN, before);
	}
	json_object_put(report);
}

enum gp_exit gp_cli_check(int argc, char *argv[])
{
	static const struct option options[] = {
		{"json", no_argument, NULL, JSON},
		{"quiet", no_argument, NULL, QUIET},
		{"strict", no_argument, NULL, STRICT},
		GP_ROOT_OPTIONS,
		{0},
	};
	static const struct gp_cli_syntax syntax = {
		.help = help,
		.options = options,
		.accept = accept_option,
	};
	struct settings settings = {0};
	struct gp_findings findings = {0};
	struct gpupod_error error;
	enum gp_exit status;

	if (!gp_cli_parse(argc, argv, &syntax, &settings, &status))
		return status;
	if (gp_cli_node_open_root(&settings.target, &error) &&
	    run_checks(&settings.target, &findings, &error)) {
		const bool failed =
			gp_findings_count(&findings, GP_STATUS_FAIL) ||
			(settings.strict && gp_findings_count(&findings, GP_STATUS_WARN));

		print_findings(&settings, &findings);
		status = failed ? GP_EXIT_CHECK_FAILED : GP_EXIT_FINE;
	} else {
		status = gp_cli_refuse("%s", error.message);
	}
	gp_findings_free(&findings);
	gp_cli_node_close(&settings.target);
	return status;
}
