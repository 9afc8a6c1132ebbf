#include "cli/plan_report.h"

#include <stdio.h>
#include <string.h>

#include "cli/report.h"

static bool add_task(const struct gpupod_step *step, unsigned rank, json_object *row,
		     struct gpupod_error *error)
{
	struct gpupod_task *const task = gpupod_task_new(step, rank, error);
	const char *name;
	const char *value;
	const char *origin;

	if (!task)
		return false;
	gp_report_number(row, "local_rank", rank);
	gp_report_items(row, "gpus", gpupod_task_get(task, GPUPOD_GPUS));
	gp_report_string(row, "cpus", gpupod_task_get(task, GPUPOD_CPUS));
	gp_report_string(row, "mems", gpupod_task_get(task, GPUPOD_MEMORY));
	gp_report_items(row, "nics", gpupod_task_get(task, GPUPOD_RAILS));

	json_object *const env = gp_report_object(row, "env");
	json_object *const origins = gp_report_object(row, "env_origin");
	for (size_t i = 0; (name = gpupod_task_variable(task, i, &value, &origin)); i++) {
		gp_report_string(env, name, value);
		gp_report_string(origins, name, origin);
	}
	gpupod_task_free(task);
	return true;
}

static bool add_paths(const struct gpupod_step *step, json_object *rows, struct gpupod_error *error)
{
	static const char *const routes[] = {
		[GPUPOD_GPUDIRECT] = "gpudirect",     [GPUPOD_RELAY] = "relay",
		[GPUPOD_HOST_MEMORY] = "host-memory", [GPUPOD_SOCKETS] = "sockets",
		[GPUPOD_NO_ROUTE] = "none",
	};
	struct gpupod_paths *const paths = gpupod_step_paths(step, error);
	const struct gpupod_path *path;

	if (!paths)
		return false;
	for (size_t i = 0; (path = gpupod_paths_get(paths, i)); i++) {
		json_object *const row = gp_report_row(rows);

		gp_report_string(row, "gpu", path->gpu);
		gp_report_string(row, "route", routes[path->route]);
		gp_report_items(row, "ports", path->ports);
		gp_report_string(row, "reason", path->reason);
	}
	gpupod_paths_free(paths);
	return true;
}

static void print_paths(json_object *paths)
{
	static const struct gp_column columns[] = {
		{"GPU", "gpu"}, {"NCCL", "route"}, {"WHY", "reason"}, {"PORTS", "ports"}, {0}};

	putchar('\n');
	gp_report_print_table(paths, columns);
}

static json_object *member(json_object *tasks, size_t task, const char *key)
{
	return json_object_object_get(json_object_array_get_idx(tasks, task), key);
}

static bool is_shared(json_object *tasks, const char *name, json_object *value)
{
	for (size_t i = 1; i < json_object_array_length(tasks); i++) {
		if (!json_object_equal(json_object_object_get(member(tasks, i, "env"), name),
				       value))
			return false;
	}
	return true;
}

/* The GPUPOD_* variables would only repeat the first table. */
static void print_variables(json_object *tasks)
{
	static const struct gp_column columns[] = {
		{"VARIABLE", "name"}, {"FROM", "origin"}, {"VALUE", "value"}, {0}};
	json_object *const table = gp_report_new();
	json_object *const rows = gp_report_array(table, "rows");
	struct json_object_iter var;

	json_object_object_foreachC (member(tasks, 0, "env"), var) {
		const char *const origin = json_object_get_string(
			json_object_object_get(member(tasks, 0, "env_origin"), var.key));

		if (strcmp(origin, "gpupod") == 0)
			continue;

		json_object *const row = gp_report_row(rows);
		gp_report_string(row, "name", var.key);
		gp_report_string(row, "origin", origin);
		gp_report_string(row, "value",
				 is_shared(tasks, var.key, var.val)
					 ? json_object_get_string(var.val)
					 : "(each task's NICS)");
	}
	gp_report_print_table(rows, columns);
	json_object_put(table);
}

bool gp_plan_report_print(const struct gpupod_node *node, const struct gpupod_step *step,
			  unsigned count, bool spans_nodes, bool as_json,
			  struct gpupod_error *error)
{
	static const struct gp_column columns[] = {
		{"TASK", "local_rank"}, {"GPUS", "gpus"}, {"CPUS", "cpus"},
		{"MEMS", "mems"},       {"NICS", "nics"}, {0},
	};
	json_object *const report = gp_report_new();
	bool good = true;

	gp_report_string(report, "profile", gpupod_node_profile(node));
	json_object *const rows = gp_report_array(report, "tasks");
	for (unsigned i = 0; good && i < count; i++)
		good = add_task(step, i, gp_report_row(rows), error);

	json_object *const paths = spans_nodes ? gp_report_array(report, "nccl") : NULL;
	good = good && (!paths || add_paths(step, paths, error));
	if (good && as_json) {
		gp_report_print_json(report);
	} else if (good) {
		printf("Profile: %s\n\n", gpupod_node_profile(node));
		gp_report_print_table(rows, columns);
		putchar('\n');
		print_variables(rows);
		if (paths)
			print_paths(paths);
	}
	json_object_put(report);
	return good;
}
