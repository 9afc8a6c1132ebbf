/* Reports are built as JSON, and printed as that or as tables, so the two cannot differ. */
#ifndef GPUPOD_CLI_REPORT_H
#define GPUPOD_CLI_REPORT_H

#include <json.h>

#include "common/base/text.h"

/* Each adds a member to `object`. A NULL string becomes null. Those that take `text` empty it. */
void gp_report_string(json_object *object, const char *key, const char *value);
void gp_report_number(json_object *object, const char *key, int64_t value);
void gp_report_figure(json_object *object, const char *key, double value); /* to four digits */
void gp_report_text(json_object *object, const char *key, struct gp_text *text);
/* These two add an array of the comma-separated items. */
void gp_report_items(json_object *object, const char *key, const char *list);
void gp_report_list(json_object *object, const char *key, struct gp_text *text);

/* Each adds an empty container and returns it. */
json_object *gp_report_array(json_object *object, const char *key);
json_object *gp_report_object(json_object *object, const char *key);
json_object *gp_report_row(json_object *array);

/* Makes a report. The command ends, with a message, if memory runs out while it is built. */
json_object *gp_report_new(void);

/* Its output is valid UTF-8, whatever bytes the strings hold. */
void gp_report_print_json(json_object *report);

struct gp_column {
	const char *title;
	const char *key;
};

/* Prints an array of objects in aligned columns, up to the one with no title. */
void gp_report_print_table(json_object *rows, const struct gp_column columns[]);

#endif
