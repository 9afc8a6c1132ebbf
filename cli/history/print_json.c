#include "cli/history/memory.h"
#include "cli/history/print.h"
#include "cli/report.h"

static void append(json_object *array, json_object *value)
{
	gp_needed(value && json_object_array_add(array, value) == 0 ? value : NULL);
}

static json_object *add_row(json_object *array, const struct gp_job_step *step)
{
	const struct gp_entry *const entry = step->entries;
	json_object *const row = gp_report_row(array);

	gp_report_number(row, "job", entry->job);
	gp_report_string(row, "array", *entry->array ? entry->array : NULL);
	gp_report_string(row, "step", entry->step);
	gp_report_number(row, "run", step->run);
	return row;
}

static void add_remarks(json_object *array, const struct gp_remarks *remarks, bool are_faults)
{
	for (size_t i = 0; i < remarks->count; i++) {
		const struct gp_remark *const remark = &remarks->items[i];
		json_object *const row = add_row(array, remark->step);

		gp_report_string(row, "node", remark->node);
		gp_report_string(row, "id", remark->finding.id);
		gp_report_string(row, "subject", remark->finding.subject);
		if (are_faults) {
			gp_report_string(row, "when", remark->finding.when);
			gp_report_string(row, "status", remark->finding.status);
		}
		gp_report_string(row, "detail", remark->finding.detail);
	}
}

/* A line goes in as text, which takes a tenth of the memory of its tree. */
static void add_step(json_object *steps, const struct gp_job_step *step)
{
	json_object *const lines = gp_report_array(add_row(steps, step), "lines");

	for (size_t i = 0; i < step->count; i++)
		json_object_set_serializer(gp_report_row(lines),
					   json_object_userdata_to_json_string,
					   (char *)step->entries[i].json, NULL);
}

void gp_job_report_print_json(const struct gp_job_report *report)
{
	json_object *const object = gp_report_new();

	gp_report_string(object, "job", report->name);
	add_remarks(gp_report_array(object, "faults"), &report->faults, true);
	add_remarks(gp_report_array(object, "outliers"), &report->outliers, false);

	json_object *const steps = gp_report_array(object, "steps");
	for (size_t i = 0; i < report->job.count; i++)
		add_step(steps, &report->job.items[i]);

	json_object *const notes = gp_report_array(object, "notes");
	for (size_t i = 0; i < report->notes.count; i++)
		append(notes, json_object_new_string(report->notes.items[i]));
	gp_report_print_json(object);
	json_object_put(object);
}
