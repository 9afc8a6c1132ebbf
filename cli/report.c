#include "cli/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/command.h"
#include "common/base/words.h"

#define MOST_COLUMNS 12

static void require(bool allocated)
{
	if (!allocated)
		exit((int)gp_cli_refuse("out of memory"));
}

static json_object *add(json_object *object, const char *key, json_object *value)
{
	require(value && json_object_object_add(object, key, value) == 0);
	return value;
}

static json_object *append(json_object *array, json_object *value)
{
	require(value && json_object_array_add(array, value) == 0);
	return value;
}

json_object *gp_report_new(void)
{
	json_object *const report = json_object_new_object();

	require(report);
	return report;
}

void gp_report_string(json_object *object, const char *key, const char *value)
{
	if (value)
		add(object, key, json_object_new_string(value));
	else
		require(json_object_object_add(object, key, NULL) == 0);
}

void gp_report_number(json_object *object, const char *key, int64_t value)
{
	add(object, key, json_object_new_int64(value));
}

void gp_report_figure(json_object *object, const char *key, double value)
{
	char digits[32];

	snprintf(digits, sizeof(digits), "%.4g", value);
	add(object, key, json_object_new_double_s(value, digits));
}

void gp_report_text(json_object *object, const char *key, struct gp_text *text)
{
	require(!text->failed);
	gp_report_string(object, key, gp_text_string(text));
	gp_text_free(text);
}

void gp_report_items(json_object *object, const char *key, const char *list)
{
	json_object *const array = gp_report_array(object, key);

	for (struct gp_span item; gp_list_next(&list, &item);)
		append(array, json_object_new_string_len(item.start, (int)item.length));
}

void gp_report_list(json_object *object, const char *key, struct gp_text *text)
{
	require(!text->failed);
	gp_report_items(object, key, text->data);
	gp_text_free(text);
}

json_object *gp_report_array(json_object *object, const char *key)
{
	return add(object, key, json_object_new_array());
}

json_object *gp_report_object(json_object *object, const char *key)
{
	return add(object, key, json_object_new_object());
}

json_object *gp_report_row(json_object *array)
{
	return append(array, json_object_new_object());
}

void gp_report_print_json(json_object *report)
{
	const char *const json = json_object_to_json_string_ext(
		report,
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);
	struct gp_text text = {0};

	require(json);
	gp_text_put_utf8(&text, json);
	require(!text.failed);
	puts(text.data);
	gp_text_free(&text);
}

/* Row 0 holds the titles. */
static struct gp_text cell(json_object *rows, size_t row, const struct gp_column *column)
{
	json_object *const value =
		row ? json_object_object_get(json_object_array_get_idx(rows, row - 1), column->key)
		    : NULL;
	struct gp_text text = {0};

	if (json_object_is_type(value, json_type_array)) {
		for (size_t i = 0; i < json_object_array_length(value); i++) {
			gp_text_separate(&text, ",");
			gp_text_add(&text, "%s",
				    json_object_get_string(json_object_array_get_idx(value, i)));
		}
	} else if (value) {
		gp_text_add(&text, "%s", json_object_get_string(value));
	}
	if (text.length == 0)
		gp_text_add(&text, "%s", row ? "-" : column->title);
	require(!text.failed);
	gp_make_printable(text.data);
	return text;
}

void gp_report_print_table(json_object *rows, const struct gp_column columns[])
{
	const size_t row_count = json_object_array_length(rows) + 1;
	size_t widths[MOST_COLUMNS] = {0};
	size_t count = 0;

	for (; count < MOST_COLUMNS && columns[count].title; count++) {
		for (size_t row = 0; row < row_count; row++) {
			struct gp_text text = cell(rows, row, &columns[count]);

			widths[count] = MAX(widths[count], text.length);
			gp_text_free(&text);
		}
	}
	for (size_t row = 0; row < row_count; row++) {
		for (size_t i = 0; i < count; i++) {
			struct gp_text text = cell(rows, row, &columns[i]);

			if (i + 1 < count)
				printf("%-*s  ", (int)widths[i], text.data);
			else
				puts(text.data);
			gp_text_free(&text);
		}
	}
}
