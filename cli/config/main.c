/* `gpupod config`, a program of its own because it needs libslurm. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/config/draft.h"
#include "cli/config/node_checks.h"
#include "cli/config/site_checks.h"
#include "cli/report.h"
#include "cluster/ask.h"
#include "cluster/policy.h"
#include "cluster/slurm_abi.h"

#define INIT_HELP                                                                                  \
	"Usage: gpupod config init [OPTION]...\n"                                                  \
	"Writes a gpupod.conf that names the pods and the mode.\n"                                 \
	"\n"                                                                                       \
	"  --feature LIST   the node feature of each pod (gpupod)\n"                               \
	"  --audit          set mode = audit, so that no job is changed yet\n"                     \
	"  --config FILE    in place of the gpupod.conf beside slurm.conf\n"                       \
	"  --force          replace the file if it exists\n"                                       \
	"  --print          show the file, and write nothing\n"

#define CHECK_HELP                                                                                 \
	"Usage: gpupod config check [OPTION]...\n"                                                 \
	"Names what in gpupod.conf or the live cluster could make the rules fail a job.\n"         \
	"\n"                                                                                       \
	"  --config FILE    in place of the gpupod.conf beside slurm.conf\n"                       \
	"  --json           report as JSON\n"

struct settings {
	const char *path;
	bool path_is_default;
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

static bool accept_option(void *context, int id, const char *value, struct gpupod_error *error)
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

static struct gp_snapshot *ask_slurm(struct gpupod_error *error)
{
	const char *const slurm_conf = getenv("SLURM_CONF");

	/* Slurm would pass over a mistyped path in silence, and might find another cluster. */
	if (slurm_conf && access(slurm_conf, R_OK) != 0) {
		gp_fail(error, "SLURM_CONF: %s: %s", slurm_conf, strerror(errno));
		return NULL;
	}
	slurm_init(NULL);
	return gp_ask_slurm(NULL, error);
}

static enum gp_exit init(const struct settings *settings)
{
	struct gp_text text = {0};
	struct gp_text pods = {0};
	struct gpupod_error error;
	struct gp_snapshot *const snapshot = ask_slurm(&error);
	const bool done =
		snapshot &&
		gp_draft_config(snapshot, settings->features, settings->mode, &text, &pods,
				&error) &&
		(settings->print || gp_draft_save(settings->path, &text, settings->force, &error));

	if (done && !settings->print)
		printf("Wrote %s:\n\n", settings->path);
	if (done) {
		fputs(text.data, stdout);
		fputs(gp_text_string(&pods), stderr);
	}
	gp_text_free(&text);
	gp_text_free(&pods);
	gp_snapshot_free(snapshot);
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

static struct gp_site *build_site(const struct gp_config *config,
				  const struct gp_snapshot *snapshot, struct gpupod_error *error)
{
	struct gp_site *const site = gp_site_build(config, snapshot, NULL);

	if (!site)
		gp_fail_memory(error);
	return site;
}

static bool find_all(const struct gp_site *site, struct gp_mismatches *found,
		     struct gpupod_error *error)
{
	for (size_t i = 0; i < site->config->pod_count; i++)
		gp_check_pod(site, &site->pods[i], found);
	gp_check_site(site, found);
	return !found->failed || gp_fail_memory(error);
}

static enum gp_exit check(const struct settings *settings)
{
	struct gp_mismatches found = {0};
	struct gpupod_error error;
	struct gp_config *config = gp_policy_load(settings->path, GP_FOR_BOTH, &error);

	if (!config && errno == ENOENT && settings->path_is_default) {
		config = gp_policy_load(NULL, GP_FOR_BOTH, &error);
		gp_mismatches_add(
			&found,
			(struct gp_mismatch){
				.id = "no-file",
				.fix = "`gpupod config init --audit` writes one that only logs"},
			"there is no such file, so the defaults hold and the rules are enforced");
	}

	struct gp_snapshot *const snapshot = config ? ask_slurm(&error) : NULL;
	struct gp_site *const site = snapshot ? build_site(config, snapshot, &error) : NULL;
	const bool done = site && find_all(site, &found, &error);
	const enum gp_exit status = count_failures(&found) ? GP_EXIT_CHECK_FAILED : GP_EXIT_FINE;

	if (done)
		(settings->json ? print_json : print_lines)(settings->path, &found);
	gp_mismatches_free(&found);
	gp_site_free(site);
	gp_snapshot_free(snapshot);
	gp_policy_free(config);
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
	struct settings settings = {.features = GP_DEFAULT_POD};
	struct gp_text default_path = {0};
	enum gp_exit status;

	if (!gp_cli_parse(argc, argv, &action->syntax, &settings, &status))
		return status;
	gp_config_default_path(&default_path);
	settings.path_is_default = !settings.path;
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
