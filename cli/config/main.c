/* `gpupod config`, a program of its own because it needs libslurm. */
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/config/draft.h"
#include "cli/config/mismatch.h"
#include "cli/report.h"

#define INIT_HELP                                                                                  \
	"Usage: gpupod config init [OPTION]...\n"                                                  \
	"Writes a gpupod.conf that describes the live cluster.\n"                                  \
	"\n"                                                                                       \
	"  --feature LIST   the node feature of each pod (gpupod)\n"                               \
	"  --audit          set mode = audit, so that no job is changed yet\n"                     \
	"  --config FILE    in place of the gpupod.conf beside slurm.conf\n"                       \
	"  --force          replace the file if it exists\n"                                       \
	"  --print          show the file, and write nothing\n"

#define CHECK_HELP                                                                                 \
	"Usage: gpupod config check [OPTION]...\n"                                                 \
	"Compares gpupod.conf with the live cluster, and names each mismatch.\n"                   \
	"\n"                                                                                       \
	"  --config FILE    in place of the gpupod.conf beside slurm.conf\n"                       \
	"  --json           report as JSON\n"

struct settings {
	const char *path;
	const char *features;
	enum gp_submit_mode mode;
	bool force;
	bool print;
	bool json;
};

enum option_id {
	CONFIG = 1,
	FEATURE,
	AUDIT,
	FORCE,
	PRINT,
	JSON,
};

static const struct option init_options[] = {
	{"feature", required_argument, NULL, FEATURE}, {"audit", no_argument, NULL, AUDIT},
	{"config", required_argument, NULL, CONFIG},   {"force", no_argument, NULL, FORCE},
	{"print", no_argument, NULL, PRINT},           {0},
};

static const struct option check_options[] = {
	{"config", required_argument, NULL, CONFIG},
	{"json", no_argument, NULL, JSON},
	{0},
};

static bool accept_option(void *context, int id, const char *value, struct gp_error *error)
{
	struct settings *const settings = context;

	switch ((enum option_id)id) {
	case CONFIG:
		settings->path = value;
		break;
	case FEATURE:
		settings->features = value;
		return value[strspn(value, ", \t")] || gp_fail(error, "the list is empty");
	case AUDIT:
		settings->mode = GP_MODE_AUDIT;
		break;
	case FORCE:
		settings->force = true;
		break;
	case PRINT:
		settings->print = true;
		break;
	case JSON:
		settings->json = true;
		break;
	}
	return true;
}

static enum gp_exit init(const struct settings *settings)
{
	struct gp_cluster cluster;
	struct gp_text text = {0};
	struct gp_error error;
	const bool done =
		gp_cluster_load(&cluster, &error) &&
		gp_draft_config(&cluster, settings->features, settings->mode, &text, &error) &&
		(settings->print || gp_draft_save(settings->path, &text, settings->force, &error));

	if (done && !settings->print)
		printf("Wrote %s:\n\n", settings->path);
	if (done)
		fputs(text.data, stdout);
	if (done && cluster.hidden_count)
		fprintf(stderr, "gpupod: %zu hidden nodes are left out: %s\n", cluster.hidden_count,
			GP_HIDDEN_ADVICE);
	gp_text_free(&text);
	gp_cluster_free(&cluster);
	return done ? GP_EXIT_FINE : gp_cli_refuse("%s", error.message);
}

static size_t count_failures(const struct gp_mismatches *found)
{
	size_t count = 0;

	for (size_t i = 0; i < found->count; i++)
		count += found->items[i].severity == GP_SEVERITY_FAIL;
	return count;
}

static void print_lines(const char *path, const struct gp_mismatches *found)
{
	for (size_t i = 0; i < found->count; i++) {
		const struct gp_mismatch *const mismatch = &found->items[i];

		printf("%s: ", gp_severity_name(mismatch->severity));
		if (mismatch->pod)
			printf("[pod %s] ", mismatch->pod);
		printf("%s\n      fix: %s\n", mismatch->detail, mismatch->fix);
	}
	printf("%s %s the cluster.\n", path, count_failures(found) ? "does not match" : "matches");
}

static void print_json(const char *path, const struct gp_mismatches *found)
{
	json_object *const report = gp_report_new();

	gp_report_string(report, "config", path);

	json_object *const list = gp_report_array(report, "findings");
	for (size_t i = 0; i < found->count; i++) {
		const struct gp_mismatch *const mismatch = &found->items[i];
		json_object *const item = gp_report_row(list);

		gp_report_string(item, "id", mismatch->id);
		gp_report_string(item, "pod", mismatch->pod);
		gp_report_string(item, "status", gp_severity_name(mismatch->severity));
		gp_report_string(item, "detail", mismatch->detail);
		gp_report_string(item, "fix", mismatch->fix);
	}
	gp_report_print_json(report);
	json_object_put(report);
}

static enum gp_exit check(const struct settings *settings)
{
	struct gp_config config;
	struct gp_cluster cluster = {0};
	struct gp_mismatches found = {0};
	struct gp_error error;
	const bool done = gp_config_load(settings->path, &config, &error) &&
			  gp_cluster_load(&cluster, &error) &&
			  gp_mismatches_find(&config, &cluster, &found, &error);
	const enum gp_exit status = count_failures(&found) ? GP_EXIT_CHECK_FAILED : GP_EXIT_FINE;

	if (done)
		(settings->json ? print_json : print_lines)(settings->path, &found);
	gp_mismatches_free(&found);
	gp_cluster_free(&cluster);
	gp_config_free(&config);
	return done ? status : gp_cli_refuse("%s", error.message);
}

static const struct action {
	const char *name;
	struct gp_cli_syntax syntax;
	enum gp_exit (*run)(const struct settings *settings);
} actions[] = {
	{"init", {INIT_HELP, init_options, false, accept_option}, init},
	{"check", {CHECK_HELP, check_options, false, accept_option}, check},
};

static enum gp_exit perform(const struct action *action, int argc, char *argv[])
{
	struct settings settings = {.features = "gpupod"};
	struct gp_text default_path = {0};
	enum gp_exit status;

	if (!gp_cli_parse(argc, argv, &action->syntax, &settings, &status))
		return status;
	gp_config_default_path(&default_path);
	if (!settings.path)
		settings.path = gp_text_string(&default_path);
	status = action->run(&settings);
	gp_text_free(&default_path);
	return status;
}

static enum gp_exit run(int argc, char *argv[])
{
	const char *const name = argc > 1 ? argv[1] : "";

	for (size_t i = 0; i < GP_LENGTH(actions); i++) {
		if (strcasecmp(name, actions[i].name) == 0)
			return perform(&actions[i], argc - 1, argv + 1);
	}
	if (strcmp(name, "--help") != 0)
		return gp_cli_refuse("say `gpupod config init` or `gpupod config check`");
	fputs(INIT_HELP "\n" CHECK_HELP, stdout);
	return GP_EXIT_FINE;
}

int main(int argc, char *argv[])
{
	return (int)gp_cli_finish(run(argc, argv));
}
