#include "cli/plan_report.h"

#include <stdio.h>
#include <string.h>

#include "cli/report.h"
#include "common/base/cpulist.h"
#include "common/topology/rails.h"

static bool add_task(const struct gp_export_context *context, const struct gp_task *task,
		     json_object *row, struct gpupod_error *error)
{
	const struct gp_node *const node = context->node;
	struct gp_vars vars = {0};
	struct gp_text text = {0};

	gp_describe_gpus(&node->machine, task->gpus, &text);
	gp_report_list(row, "gpus", &text);
	gp_cpulist_describe(&task->cpus, &text);
	gp_report_text(row, "cpus", &text);
	gp_describe_memory(&node->machine, task->memory, &text);
	gp_report_text(row, "mems", &text);
	gp_rails_describe(&node->ports, task->gpus, &text);
	gp_report_list(row, "nics", &text);

	json_object *const env = gp_report_object(row, "env");
	json_object *const origins = gp_report_object(row, "env_origin");
	gp_exports_compute(context, task, &vars);
	for (size_t i = 0; i < vars.count; i++) {
		gp_report_string(env, vars.items[i].name, vars.items[i].value);
		gp_report_string(origins, vars.items[i].name, gp_origin_name(vars.items[i].origin));
	}

	const bool good = !vars.failed;
	gp_vars_free(&vars);
	return good || gp_fail_memory(error);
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

		if (strcmp(origin, gp_origin_name(GP_FROM_GPUPOD)) == 0)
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

bool gp_plan_report_print(const struct gp_export_context *context, const struct gp_task tasks[],
			  unsigned count, bool as_json, struct gpupod_error *error)
{
	static const struct gp_column columns[] = {
		{"TASK", "local_rank"}, {"GPUS", "gpus"}, {"CPUS", "cpus"},
		{"MEMS", "mems"},       {"NICS", "nics"}, {0},
	};
	json_object *const report = gp_report_new();
	bool good = true;

	gp_report_string(report, "profile", context->node->profile.name);
	json_object *const rows = gp_report_array(report, "tasks");
	for (unsigned i = 0; good && i < count; i++) {
		json_object *const row = gp_report_row(rows);

		gp_report_number(row, "local_rank", i);
		good = add_task(context, &tasks[i], row, error);
	}
	if (good && as_json) {
		gp_report_print_json(report);
	} else if (good) {
		printf("Profile: %s\n\n", context->node->profile.name);
		gp_report_print_table(rows, columns);
		putchar('\n');
		print_variables(rows);
	}
	json_object_put(report);
	return good;
}
