#include "common/health/recording.h"

#include <stdio.h>

#define FILE_NAME "capture.json"
#define FORMAT 1

struct port_name {
	char text[sizeof(((struct gp_port *)NULL)->device) + 16];
};

static struct port_name name_of(const struct gp_port *port)
{
	struct port_name name;

	snprintf(name.text, sizeof(name.text), "%s:%u", port->device, port->number);
	return name;
}

void gp_record(struct gp_capture *capture, struct json_object *object, const char *name,
	       struct json_object *value)
{
	if (object && value && json_object_object_add(object, name, value) == 0)
		return;
	json_object_put(value);
	capture->folder->failed = !gp_fail_memory(&capture->folder->error);
}

struct json_object *gp_record_object(struct gp_capture *capture, struct json_object *object,
				     const char *name)
{
	if (!gp_json_member(object, name, json_type_object))
		gp_record(capture, object, name, json_object_new_object());
	return gp_json_member(object, name, json_type_object);
}

struct json_object *gp_record_port(struct gp_capture *capture, const struct gp_port *port)
{
	return gp_record_object(capture, gp_record_object(capture, capture->recording, "ports"),
				name_of(port).text);
}

void gp_recording_start(struct gp_capture *capture)
{
	struct json_object *const file = capture->recording = json_object_new_object();

	gp_record(capture, file, "format", json_object_new_int(FORMAT));
	gp_record(capture, file, "written_by", json_object_new_string(PACKAGE_STRING));
	gp_record(capture, file, "profile", json_object_new_string(capture->node->profile.name));
	gp_record_object(capture, file, "ports");
}

void gp_recording_finish(struct gp_capture *capture)
{
	const char *const json = json_object_to_json_string_ext(
		capture->recording,
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);
	struct gp_text text = {.failed = !json};

	gp_text_put_utf8(&text, json ? json : "");
	gp_text_put(&text, "\n");
	gp_folder_text(capture->folder, FILE_NAME, &text);
	json_object_put(capture->recording);
}

/* `format` is 0 if the file does not say. */
static struct json_object *load(const struct gp_node *node, unsigned *format)
{
	struct gpupod_error ignored;
	struct json_object *const file = gp_json_read(node->root.fd, FILE_NAME, &ignored);

	*format = 0;
	if (gp_json_number(file, "format", INT32_MAX, format) && *format == FORMAT)
		return file;
	json_object_put(file);
	return NULL;
}

struct json_object *gp_recording_load(const struct gp_node *node)
{
	return load(node, &(unsigned){0});
}

const struct json_object *gp_recording_port(const struct json_object *recording,
					    const struct gp_port *port)
{
	return gp_json_member(gp_json_member(recording, "ports", json_type_object),
			      name_of(port).text, json_type_object);
}

static bool check_format(struct gp_child *child, const void *node, void *result,
			 struct gpupod_error *error)
{
	unsigned format;

	(void)child, (void)result;
	json_object_put(load(node, &format));
	return format <= FORMAT ||
	       gp_fail(error, "the capture has format %u, and needs a later gpupod than %s", format,
		       PACKAGE_VERSION);
}

bool gp_recording_is_supported(const struct gp_node *node, struct gpupod_error *error)
{
	const struct gp_child_work work = {
		.first = {.name = FILE_NAME, .key = node->key}, .run = check_format, .input = node};

	return gp_child_run(node->host, &work, NULL, NULL, error) == GP_CHILD_DONE;
}
