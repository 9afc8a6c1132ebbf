#include "cli/monitor/record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "cli/report.h"
#include "cli/save.h"
#include "common/base/file.h"
#include "common/base/words.h"

#define MOST_BYTES 65536

static const char *const standings[] = {
	[GP_NOT_DRAINED] = "not-drained",
	[GP_OVER_LIMIT] = "over-limit",
	[GP_DRAINED] = "drained",
	[GP_HELD] = "held",
	NULL,
};

struct path {
	char text[2 * PATH_MAX];
};

static struct path path_of(const struct gp_slurmd *slurmd, const char *suffix)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/gpupod-monitor.%s", slurmd->spool, suffix);
	return path;
}

int gp_record_open_lock(const struct gp_slurmd *slurmd, struct gpupod_error *error)
{
	const struct path path = path_of(slurmd, "lock");
	const int fd = open(path.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0)
		gp_fail(error, "cannot open %s: %s", path.text, strerror(errno));
	return fd;
}

static void get_string(json_object *object, const char *key, char *target, size_t size)
{
	const char *const value = json_object_get_string(json_object_object_get(object, key));

	gp_copy_string(target, size, value ? value : "");
}

static int64_t get_number(json_object *object, const char *key)
{
	return json_object_get_int64(json_object_object_get(object, key));
}

static void get_faults(json_object *list, struct gp_faults *faults)
{
	for (size_t i = 0;
	     json_object_is_type(list, json_type_array) && i < json_object_array_length(list);
	     i++) {
		json_object *const item = json_object_array_get_idx(list, i);
		struct gp_part part;

		get_string(item, "check", part.check, sizeof(part.check));
		get_string(item, "subject", part.subject, sizeof(part.subject));
		gp_faults_add(faults, &part);
	}
}

void gp_record_load(const struct gp_slurmd *slurmd, struct gp_record *record)
{
	const struct path path = path_of(slurmd, "json");
	struct gp_text text = {0};
	struct gpupod_error ignored;
	unsigned standing = GP_NOT_DRAINED;
	char word[16];

	gp_file_read(AT_FDCWD, path.text, MOST_BYTES, &text, &ignored);

	json_object *const saved = json_tokener_parse(gp_text_string(&text));
	get_string(saved, "standing", word, sizeof(word));
	*record = (struct gp_record){
		.standing = gp_parse_keyword(word, standings, &standing, &ignored) ? standing
										   : GP_NOT_DRAINED,
		.healthy_runs = (unsigned)get_number(saved, "healthy_runs"),
		.drained_at = get_number(saved, "drained_at"),
		.asked_in_vain_at = get_number(saved, "asked_in_vain_at"),
	};
	get_string(saved, "reason", record->reason, sizeof(record->reason));
	get_faults(json_object_object_get(saved, "faults"), &record->faults);
	json_object_put(saved);
	gp_text_free(&text);
}

static json_object *describe(const struct gp_record *record)
{
	json_object *const saved = gp_report_new();

	gp_report_string(saved, "standing", standings[record->standing]);
	gp_report_string(saved, "reason", record->reason);
	gp_report_number(saved, "healthy_runs", record->healthy_runs);
	gp_report_number(saved, "drained_at", record->drained_at);
	gp_report_number(saved, "asked_in_vain_at", record->asked_in_vain_at);

	json_object *const list = gp_report_array(saved, "faults");
	for (size_t i = 0; i < record->faults.count; i++) {
		json_object *const item = gp_report_row(list);

		gp_report_string(item, "check", record->faults.parts[i].check);
		gp_report_string(item, "subject", record->faults.parts[i].subject);
	}
	return saved;
}

bool gp_record_save(const struct gp_slurmd *slurmd, const struct gp_record *record,
		    struct gpupod_error *error)
{
	const struct path path = path_of(slurmd, "json");
	struct gp_record earlier;

	gp_record_load(slurmd, &earlier);

	json_object *const before = describe(&earlier);
	json_object *const now = describe(record);
	const bool saved = json_object_equal(before, now) ||
			   gp_save_file(path.text, json_object_to_json_string(now), true, error);

	json_object_put(before);
	json_object_put(now);
	return saved;
}
