#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/node_options.h"
#include "cli/report.h"
#include "common/base/status.h"
#include "common/config/node_name.h"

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

static void add_row(json_object *rows, const struct gpupod_finding *finding, const char *subject)
{
	json_object *const row = gp_report_row(rows);

	gp_report_string(row, "id", finding->check);
	gp_report_string(row, "subject", subject);
	gp_report_string(row, "status", gp_status_name(finding->status));
	gp_report_string(row, "detail", finding->detail);
	gp_report_string(row, "fix", finding->fix);
}

static bool reads_the_same(const struct gpupod_finding *a, const struct gpupod_finding *b)
{
	return a->status == b->status && strcmp(a->check, b->check) == 0 &&
	       strcmp(a->detail, b->detail) == 0;
}

/* One row for a finding and all that read the same, unless an earlier row stands for them. */
static void add_merged_row(json_object *rows, const struct gpupod_findings *findings, size_t index)
{
	const struct gpupod_finding *const first = gpupod_findings_get(findings, index);
	const struct gpupod_finding *other;
	struct gp_text subject = {0};
	unsigned others = 0;

	for (size_t i = 0; (other = gpupod_findings_get(findings, i)); i++) {
		if (i == index || !reads_the_same(first, other))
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

static void print_faults(const struct gpupod_findings *findings, enum gpupod_status status,
			 const char *before)
{
	const struct gpupod_finding *finding;

	for (size_t i = 0; (finding = gpupod_findings_get(findings, i)); i++) {
		if (finding->status == status && *finding->fix && finding->summary)
			printf("%s%s: %s\n", before, gp_status_name(status), finding->summary);
	}
}

static enum gp_exit verdict(const struct gpupod_findings *findings, bool strict)
{
	const struct gpupod_finding *finding;

	for (size_t i = 0; (finding = gpupod_findings_get(findings, i)); i++) {
		if (finding->status == GPUPOD_FAIL || (strict && finding->status == GPUPOD_WARN))
			return GP_EXIT_CHECK_FAILED;
	}
	return GP_EXIT_FINE;
}

static void print_findings(const struct settings *settings, const struct gpupod_findings *findings)
{
	static const struct gp_column columns[] = {{"CHECK", "id"},
						   {"SUBJECT", "subject"},
						   {"STATUS", "status"},
						   {"DETAIL", "detail"},
						   {0}};
	json_object *const report = gp_report_new();
	const struct gpupod_finding *finding;
	const char *const before = settings->quiet ? "" : "\n";

	gp_report_string(report, "node", gp_node_name().text);
	gp_report_string(report, "profile", gpupod_node_profile(settings->target.node));
	json_object *const rows = gp_report_array(report, "checks");
	for (size_t i = 0; (finding = gpupod_findings_get(findings, i)); i++) {
		if (settings->as_json)
			add_row(rows, finding, finding->subject);
		else
			add_merged_row(rows, findings, i);
	}
	if (settings->as_json) {
		gp_report_print_json(report);
	} else {
		if (!settings->quiet)
			gp_report_print_table(rows, columns);
		/* Failures come first, since NHC makes the first line the node's reason. */
		print_faults(findings, GPUPOD_FAIL, before);
		print_faults(findings, GPUPOD_WARN, before);
		if (!settings->quiet)
			print_faults(findings, GPUPOD_UNKNOWN, before);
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
	/* Whoever runs it may just have mended something. */
	struct settings settings = {.target.flags = GPUPOD_RETRY};
	struct gpupod_findings *findings = NULL;
	struct gpupod_error error;
	enum gp_exit status;

	if (!gp_cli_parse(argc, argv, &syntax, &settings, &status))
		return status;
	if (gp_cli_node_open(&settings.target, &error))
		findings = gpupod_node_check(settings.target.node, environ, &error);
	if (findings)
		print_findings(&settings, findings);
	status = findings ? verdict(findings, settings.strict) : gp_cli_refuse("%s", error.message);
	gpupod_findings_free(findings);
	gp_cli_node_close(&settings.target);
	return status;
}
