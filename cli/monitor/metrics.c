#include "cli/monitor/metrics.h"

#include <libgen.h>
#include <sys/stat.h>
#include <time.h>

#include "cli/save.h"
#include "common/base/status.h"

struct file {
	const char *path;
	const char *contents;
};

static void add_label(struct gp_text *text, const char *name, const char *value, char after)
{
	struct gp_text valid = {0};

	gp_text_put_utf8(&valid, value);
	gp_text_add(text, "%s=\"", name);
	for (const char *at = gp_text_string(&valid); *at; at++)
		gp_text_add(text, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
	gp_text_add(text, "\"%c", after);
	gp_text_free(&valid);
}

static void start_gauge(struct gp_text *text, const char *name, const char *help)
{
	gp_text_add(text, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
}

static void end_sample(struct gp_text *text, const char *node, long long value)
{
	add_label(text, "node", node, '}');
	gp_text_add(text, " %lld\n", value);
}

static void add_gauge(struct gp_text *text, const char *node, const char *name, const char *help,
		      long long value)
{
	start_gauge(text, name, help);
	gp_text_add(text, "%s{", name);
	end_sample(text, node, value);
}

static void add_statuses(struct gp_text *text, const char *node, const struct gp_results *results)
{
	static const int gravity[] = {[GPUPOD_SKIPPED] = 0,
				      [GPUPOD_OK] = 1,
				      [GPUPOD_UNKNOWN] = 2,
				      [GPUPOD_WARN] = 3,
				      [GPUPOD_FAIL] = 4};
	enum gpupod_status worst = GPUPOD_SKIPPED;

	start_gauge(text, "gpupod_check_status",
		    "The check's worst result: 0 ok, 1 warn, 2 fail, 3 unknown, 4 skipped.");
	gp_for_each_result (result, results) {
		if (gravity[result->status] > gravity[worst])
			worst = result->status;
		if (result + 1 < results->items + results->count &&
		    strcmp(result[1].part.check, result->part.check) == 0)
			continue;
		gp_text_put(text, "gpupod_check_status{");
		add_label(text, "check", result->part.check, ',');
		end_sample(text, node, worst);
		worst = GPUPOD_SKIPPED;
	}
}

/* node_exporter refuses a series that comes twice. */
static bool is_repeat(const struct gp_result *result, const struct gp_results *results)
{
	for (const struct gp_result *other = results->items; other < result; other++) {
		if (other->status == result->status && gp_is_same_part(&other->part, &result->part))
			return true;
	}
	return false;
}

static void add_faults(struct gp_text *text, const char *node, const struct gp_results *results)
{
	start_gauge(text, "gpupod_fault", "A part for which a check warns or fails.");
	gp_for_each_result (result, results) {
		if ((result->status != GPUPOD_WARN && result->status != GPUPOD_FAIL) ||
		    is_repeat(result, results))
			continue;
		gp_text_put(text, "gpupod_fault{");
		add_label(text, "check", result->part.check, ',');
		add_label(text, "subject", result->part.subject, ',');
		add_label(text, "status", gp_status_name(result->status), ',');
		end_sample(text, node, 1);
	}
}

static void describe(const struct gp_metrics *metrics, const char *node, struct gp_text *text)
{
	const enum gp_standing standing = metrics->standing;

	add_statuses(text, node, metrics->results);
	add_faults(text, node, metrics->results);
	add_gauge(text, node, "gpupod_drained", "Whether gpupod has drained the node.",
		  standing == GP_DRAINED || standing == GP_HELD);
	add_gauge(text, node, "gpupod_drain_held",
		  "Whether the node stays drained until an administrator resumes it.",
		  standing == GP_HELD);
	add_gauge(text, node, "gpupod_drain_limit_reached",
		  "Whether drain_limit keeps the node in service despite a fault.",
		  standing == GP_OVER_LIMIT);
	add_gauge(text, node, "gpupod_last_run_success",
		  "Whether gpupod-monitor could do all of its work.", !metrics->has_trouble);
	add_gauge(text, node, "gpupod_last_run_timestamp_seconds", "When gpupod-monitor last ran.",
		  time(NULL));
}

static bool write_file(struct gp_child *child, const void *input, void *result,
		       struct gpupod_error *error)
{
	const struct file *const file = input;
	char folder[PATH_MAX];

	(void)child;
	(void)result;
	gp_copy_string(folder, sizeof(folder), file->path);
	umask(022);
	mkdir(dirname(folder), 0755);
	return gp_save_file(file->path, file->contents, true, error);
}

bool gp_metrics_write(const struct gp_run *run, const struct gp_metrics *metrics,
		      struct gpupod_error *error)
{
	const char *const pattern = run->config->keys.node.metrics_file;
	struct gp_text path = {0};
	struct gp_text text = {0};

	if (!pattern)
		return true;
	gp_config_expand_path(pattern, run->slurmd.node, &path);
	describe(metrics, run->slurmd.node, &text);

	const struct gp_child_work work = {
		.first = {path.data, 0, gp_run_time_left(run, GP_METRICS_MS, GP_READ_LIMIT_MS)},
		.run = write_file,
		.input = &(struct file){path.data, text.data},
	};
	const bool written = path.failed || text.failed ? gp_fail_memory(error)
							: gp_child_run(NULL, &work, NULL, NULL,
								       error) == GP_CHILD_DONE;

	gp_text_free(&path);
	gp_text_free(&text);
	return written || gp_fail(error, "metrics_file: %s", error->message);
}
