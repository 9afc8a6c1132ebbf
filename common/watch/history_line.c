#include <stdio.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "common/base/status.h"
#include "common/health/check.h"
#include "common/watch/history.h"

#define FORMAT 1

/* Takes `value`, and returns it or NULL. Without a `name`, `parent` is an array. */
static json_object *add(json_object *parent, const char *name, json_object *value)
{
	if (parent && value &&
	    (name ? json_object_object_add(parent, name, value)
		  : json_object_array_add(parent, value)) == 0)
		return value;
	json_object_put(value);
	return NULL;
}

static void add_string(json_object *object, const char *name, const char *value)
{
	if (value)
		add(object, name, json_object_new_string(value));
}

static void add_number(json_object *object, const char *name, uint64_t value)
{
	add(object, name, json_object_new_int64((int64_t)value));
}

/* The member that is an object, which it adds if need be. */
static json_object *inner(json_object *object, const char *name)
{
	json_object *const member = gp_json_member(object, name, json_type_object);

	return member ? member : add(object, name, json_object_new_object());
}

static json_object *add_device(json_object *devices, const char *name)
{
	json_object *const device = add(devices, NULL, json_object_new_object());

	add_string(device, "name", name);
	return device;
}

static void add_rise(json_object *device, const char *counter, uint64_t rise)
{
	if (rise)
		add_number(inner(device, "counters"), counter, rise);
}

static void add_time(json_object *line, const char *name, struct timespec start, uint64_t later_ms)
{
	const uint64_t ms = (uint64_t)start.tv_nsec / 1000000 + later_ms;
	const time_t seconds = start.tv_sec + (time_t)(ms / 1000);
	struct tm parts = {0};
	char text[48];

	gmtime_r(&seconds, &parts);

	const size_t length = strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &parts);
	snprintf(text + length, sizeof(text) - length, ".%03uZ", (unsigned)(ms % 1000));
	add_string(line, name, text);
}

/* Readers look for the job at the start of the line. */
static void add_step(json_object *line, const struct gp_step_record *record)
{
	const struct gpupod_ending *const ending = record->ending;
	const uint64_t span_ms = record->changes->span_ms;
	char seconds[32];

	add_number(line, "format", FORMAT);
	add_number(line, "job", ending->job);
	add_string(line, "array", ending->array);
	add_string(line, "step", ending->step);
	add_string(line, "node", ending->node);
	add_string(line, "user", ending->user);
	add_number(line, "uid", ending->uid);
	add_time(line, "start", record->start, 0);
	add_time(line, "end", record->start, span_ms);
	snprintf(seconds, sizeof(seconds), "%ju.%03u", (uintmax_t)(span_ms / 1000),
		 (unsigned)(span_ms % 1000));
	add(line, "seconds", json_object_new_double_s((double)span_ms / 1000, seconds));
	if (ending->status != GPUPOD_NOT_STARTED) {
		add_number(line, "exit_code",
			   WIFEXITED(ending->status) ? (unsigned)WEXITSTATUS(ending->status) : 0);
		add_number(line, "signal",
			   WIFSIGNALED(ending->status) ? (unsigned)WTERMSIG(ending->status) : 0);
	}
	add_string(line, "profile", record->scope->node->profile.name);
}

/* Adds the fabric's variables, but for those that `common` has just so. */
static void add_variables(json_object *object, const char *names, const struct gp_vars *vars,
			  const struct gp_vars *common)
{
	for (size_t i = 0; i < vars->count; i++) {
		const struct gp_var *const var = &vars->items[i];
		const struct gp_var *const other = gp_vars_find(common, var->name);

		if (!gp_list_contains(names, var->name) || (other && other->origin == var->origin &&
							    strcmp(other->value, var->value) == 0))
			continue;

		json_object *const entry = inner(inner(object, "variables"), var->name);
		add_string(entry, "value", var->value);
		add_string(entry, "origin", gp_origin_name(var->origin));
	}
}

static json_object *add_placement(json_object *tasks, unsigned rank, const struct gp_vars *vars)
{
	static const char *const members[][2] = {{"gpus", "GPUPOD_GPUS"},
						 {"cpus", "GPUPOD_CPUS"},
						 {"memory", "GPUPOD_MEMS"},
						 {"rails", "GPUPOD_NICS"}};

	if (!gp_vars_find(vars, members[0][1]))
		return NULL;

	json_object *const task = add(tasks, NULL, json_object_new_object());
	add_number(task, "rank", rank);
	for (size_t i = 0; i < GP_LENGTH(members); i++) {
		const struct gp_var *const var = gp_vars_find(vars, members[i][1]);

		add_string(task, members[i][0], var ? var->value : NULL);
	}
	return task;
}

/* The step's variables are those of its first task. */
static void add_tasks(json_object *line, const struct gp_step_record *record)
{
	json_object *const tasks = add(line, "tasks", json_object_new_array());
	struct gp_vars common = {0};

	for (unsigned rank = 0; rank < gp_noted_task_count(record->notes); rank++) {
		struct gp_vars vars = {0};

		if (common.count == 0)
			gp_noted_variables(record->notes, rank, &common);
		gp_noted_variables(record->notes, rank, &vars);
		add_variables(add_placement(tasks, rank, &vars), record->variable_names, &vars,
			      &common);
		gp_vars_free(&vars);
	}
	add_variables(line, record->variable_names, &common, &(struct gp_vars){0});
	gp_vars_free(&common);
}

static void add_finding(json_object *findings, const char *when, const char *check,
			const char *subject, enum gpupod_status status, const char *detail)
{
	json_object *const finding = add(findings, NULL, json_object_new_object());

	add_string(finding, "when", when);
	add_string(finding, "id", check);
	add_string(finding, "subject", subject);
	add_string(finding, "status", gp_status_name(status));
	add_string(finding, "detail", detail);
}

static void add_findings(json_object *line, const struct gp_step_record *record)
{
	json_object *const findings = add(line, "findings", json_object_new_array());
	const struct gp_findings *const during = &record->changes->findings;
	struct gp_noted_finding noted;

	for (unsigned i = 0; gp_noted_finding(record->notes, i, &noted); i++)
		add_finding(findings, "start", noted.check, noted.subject, noted.status,
			    noted.detail);
	for (size_t i = 0; i < during->count; i++) {
		const struct gp_finding *const item = &during->items[i];

		add_finding(findings, "during", item->check, item->subject, item->cause->status,
			    item->detail);
	}
}

static void add_link(json_object *links, const char *name, const struct gp_link_sample *rises)
{
	static const char *const members[GP_TALLIES] = {
		[GP_SENT] = "sent",
		[GP_RECEIVED] = "received",
		[GP_SENT_PACKETS] = "sent_packets",
		[GP_RECEIVED_PACKETS] = "received_packets",
		[GP_NETDEV_SENT] = "netdev_sent",
		[GP_NETDEV_RECEIVED] = "netdev_received",
	};
	json_object *const link = add_device(links, name);

	gp_for_each_bit (i, rises->known) {
		if (members[i])
			add_number(link, members[i], rises->tallies[i]);
	}
	for (unsigned i = 0; i < GP_COUNTER_COUNT; i++)
		add_rise(link, gp_counters[i].name, rises->errors.values[i]);
}

static void add_links(json_object *line, const struct gp_scope *scope,
		      const struct gp_sample_of_links *rises)
{
	json_object *const rails = add(line, "rails", json_object_new_array());
	json_object *const front_end = add(line, "front_end", json_object_new_array());

	gp_for_each_rail (i, scope) {
		const struct gp_port *const port = &scope->node->ports.items[i];

		if (port->state == GP_PORT_ACTIVE)
			add_link(rails, gp_port_subject(port).text, &rises->rails[i]);
	}
	if (rises->front_end.known)
		add_link(front_end, scope->node->front_end, &rises->front_end);
}

static void add_gpus(json_object *line, const struct gp_scope *scope,
		     const struct gp_gpu_rises rises[])
{
	json_object *const gpus = add(line, "gpus", json_object_new_array());

	gp_for_each_bit (i, scope->gpus) {
		const uint64_t *const slowed_ms = rises[i].slowed_ms;
		const uint64_t hot_ms =
			MAX(slowed_ms[GP_SOFTWARE_THERMAL], slowed_ms[GP_HARDWARE_THERMAL]);

		if (!rises[i].uncorrectable_ecc && !hot_ms && !slowed_ms[GP_POWER_BRAKE])
			continue;

		json_object *const gpu = add_device(gpus, gp_gpu_subject(scope, i).text);
		add_rise(gpu, "uncorrectable_ecc", rises[i].uncorrectable_ecc);
		add_rise(gpu, "thermal_slowdown_ms", hot_ms);
		add_rise(gpu, "power_brake_ms", slowed_ms[GP_POWER_BRAKE]);
	}
}

void gp_history_describe(const struct gp_step_record *record, struct gp_text *line)
{
	json_object *const object = json_object_new_object();

	add_step(object, record);
	add_tasks(object, record);
	add_findings(object, record);
	if (record->changes->knows_links)
		add_links(object, record->scope, &record->changes->links);
	add_gpus(object, record->scope, record->changes->gpus);

	const char *const text =
		object ? json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE)
		       : NULL;
	line->failed |= !text;
	gp_text_put_utf8(line, text ? text : "");
	gp_text_put(line, "\n");
	json_object_put(object);
}
