#include <stdio.h>
#include <sys/param.h>
#include <time.h>

#include "cli/history/memory.h"
#include "cli/history/print.h"
#include "cli/report.h"

#define MOST_NAMES 4 /* in a list of nodes or steps */
#define MOST_LINES_OF_A_KIND 8
#define MOST_KINDS 30
#define MOST_STEPS 20
#define MOST_VARIABLES 10
#define MOST_TEXT_BYTES 400

/* The first few of some names, each once. */
struct names {
	struct gp_set seen;
	struct gp_text text;
};

/* Recorded text, cut to a length, and with nothing that a terminal would act on. */
static const char *shown(const char *recorded)
{
	char start[MOST_TEXT_BYTES];
	struct gp_text text = {0};

	gp_format_line(start, sizeof(start), "%s", recorded);
	/* U+0080 to U+009F are control characters too. */
	for (char *at = start; (at = strchr(at, '\xc2')); at++) {
		if ((unsigned char)at[1] >= 0x80 && (unsigned char)at[1] <= 0x9f)
			at[0] = at[1] = '?';
	}
	gp_text_put_utf8(&text, start);
	if (strlen(recorded) >= sizeof(start))
		gp_text_put(&text, "...");
	return gp_intern_text(&text);
}

static void add_name(struct names *names, const char *name)
{
	if (gp_set_add(&names->seen, name) && names->seen.count <= MOST_NAMES) {
		gp_text_separate(&names->text, ", ");
		gp_text_put(&names->text, shown(name));
	}
}

/* Empties `names`. */
static const char *list(struct names *names)
{
	if (names->seen.count > MOST_NAMES)
		gp_text_add(&names->text, " and %zu more", names->seen.count - MOST_NAMES);
	gp_set_clear(&names->seen);
	return gp_intern_text(&names->text);
}

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static const char *local_time(double seconds)
{
	struct tm parts = {0};
	char text[64] = "";

	localtime_r(&(time_t){(time_t)seconds}, &parts);
	strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &parts);
	return gp_intern(text);
}

static const char *user_of(const struct gp_entry *entry)
{
	return *entry->user ? entry->user : gp_internf("uid %u", entry->uid);
}

static void print_title(const struct gp_job_report *report)
{
	struct names users = {0};
	struct gp_set nodes = {0};
	double start = report->job.items->start;
	double end = start;

	for (size_t i = 0; i < report->job.count; i++) {
		const struct gp_job_step *const step = &report->job.items[i];

		start = MIN(start, step->start);
		end = MAX(end, step->end);
		for (size_t j = 0; j < step->count; j++) {
			gp_set_add(&nodes, step->entries[j].node);
			if (*step->entries[j].user)
				add_name(&users, step->entries[j].user);
		}
	}
	if (users.seen.count == 0)
		add_name(&users, user_of(report->job.items->entries));
	printf("Job %s of %s: %zu step%s on %zu node%s, from %s to %s\n", report->name,
	       list(&users), report->job.count, plural(report->job.count), nodes.count,
	       plural(nodes.count), local_time(start), local_time(end));
	gp_set_clear(&nodes);
}

typedef bool alike_fn(const struct gp_remark *one, const struct gp_remark *other);

/* Takes the first remarks, as far as they are alike. */
static struct gp_remarks take(struct gp_remarks *remarks, alike_fn *are_alike)
{
	struct gp_remarks taken = {remarks->items, 1};

	while (taken.count < remarks->count && are_alike(taken.items, &taken.items[taken.count]))
		taken.count++;
	remarks->items += taken.count;
	remarks->count -= taken.count;
	return taken;
}

static const char *list_nodes(struct gp_remarks remarks)
{
	struct names nodes = {0};

	for (size_t i = 0; i < remarks.count; i++)
		add_name(&nodes, remarks.items[i].node);
	return list(&nodes);
}

static void print_remark(struct gp_remarks same)
{
	const struct gp_finding_entry *const finding = &same.items->finding;
	struct names steps = {0};

	for (size_t i = 0; i < same.count; i++)
		add_name(&steps, same.items[i].step->label);
	printf("  %s: ", list_nodes(same));
	if (*finding->status)
		printf("%s %s%s%s: ", shown(finding->status), shown(finding->id),
		       *finding->subject ? " " : "", shown(finding->subject));
	else if (*finding->subject)
		printf("%s ", shown(finding->subject));
	printf("%s (%s %s)\n", shown(finding->detail),
	       !*finding->when                       ? "in"
	       : strcmp(finding->when, "start") == 0 ? "at the start of"
						     : "during",
	       list(&steps));
}

static void print_remarks(const char *title, struct gp_remarks remarks)
{
	printf("\n%s:%s\n", title, remarks.count ? "" : " none");
	for (unsigned kinds = 0; remarks.count && kinds < MOST_KINDS; kinds++) {
		struct gp_remarks kind = take(&remarks, gp_remarks_are_of_a_kind);

		for (unsigned lines = 0; kind.count && lines < MOST_LINES_OF_A_KIND; lines++)
			print_remark(take(&kind, gp_remarks_say_the_same));
		if (kind.count)
			printf("  and %zu more of that kind, on %s\n", kind.count,
			       list_nodes(kind));
	}
	if (remarks.count)
		printf("  and %zu more, on %s\n", remarks.count, list_nodes(remarks));
}

static bool has_failed(const struct gp_job_step *step)
{
	return !step->outcome->has_started || step->outcome->exit_code || step->outcome->signal;
}

static const char *describe_outcome(const struct gp_job_step *step)
{
	const struct gp_entry *const entry = step->outcome;

	return !entry->has_started ? "not started"
	       : entry->signal     ? gp_internf("signal %u", entry->signal)
				   : gp_internf("exit %u", entry->exit_code);
}

static void add_step(json_object *rows, const struct gp_job_step *step)
{
	json_object *const row = gp_report_row(rows);
	const uint64_t seconds = (uint64_t)(step->end - step->start + 0.5);

	gp_report_string(row, "step", shown(step->label));
	gp_report_string(row, "user", shown(user_of(step->entries)));
	gp_report_string(row, "nodes",
			 step->count == 1 ? shown(step->entries->node)
					  : gp_internf("%zu", step->count));
	if (step->task_count)
		gp_report_number(row, "tasks", (int64_t)step->task_count);
	gp_report_string(row, "start", local_time(step->start));
	gp_report_string(row, "time",
			 gp_internf("%ju:%02u:%02u", (uintmax_t)(seconds / 3600),
				    (unsigned)(seconds / 60 % 60), (unsigned)(seconds % 60)));
	gp_report_string(row, "outcome", describe_outcome(step));
	if (step->has_rail_bytes)
		gp_report_string(row, "rails",
				 gp_describe_traffic(step->rail_bytes, step->counts_packets));
	if (step->has_tcp_bytes)
		gp_report_string(row, "tcp", gp_describe_traffic(step->tcp_bytes, false));
}

/* Of many steps it shows the first and the last, and the first of the others that failed. */
static void print_steps(const struct gp_job *job)
{
	static const struct gp_column columns[] = {
		{"STEP", "step"},   {"USER", "user"},
		{"NODES", "nodes"}, {"TASKS", "tasks"},
		{"START", "start"}, {"TIME", "time"},
		{"END", "outcome"}, {"RAILS", "rails"},
		{"TCP", "tcp"},     {0},
	};
	json_object *const table = gp_report_new();
	json_object *const rows = gp_report_array(table, "steps");
	size_t failures = 0;

	for (size_t i = 0; i < job->count; i++) {
		if (i < MOST_STEPS / 2 || i + MOST_STEPS / 2 >= job->count ||
		    (has_failed(&job->items[i]) && failures++ < MOST_STEPS / 2))
			add_step(rows, &job->items[i]);
	}
	putchar('\n');
	gp_report_print_table(rows, columns);
	if (json_object_array_length(rows) < job->count)
		printf("and %zu more, which --json lists\n",
		       job->count - json_object_array_length(rows));
	json_object_put(table);
}

/* What is the same on every node cannot stand out, and may yet be the cause. */
static void print_users_variables(const struct gp_job *job)
{
	struct gp_set seen = {0};

	for (size_t i = 0; i < job->count; i++) {
		const struct gp_entry *const entry = job->items[i].entries;

		for (size_t j = 0; j < entry->variable_count; j++) {
			const struct gp_variable_entry *const variable = &entry->variables[j];

			if (strcmp(variable->origin, "user") != 0)
				continue;

			const char *const text =
				gp_internf("%s=%s", variable->name, variable->value);
			if (gp_set_add(&seen, text) && seen.count <= MOST_VARIABLES)
				printf("%s  %s\n", seen.count == 1 ? "\nSet by the user:\n" : "",
				       shown(text));
		}
	}
	if (seen.count > MOST_VARIABLES)
		printf("  and %zu more\n", seen.count - MOST_VARIABLES);
	gp_set_clear(&seen);
}

void gp_job_report_print_text(const struct gp_job_report *report)
{
	tzset();
	print_title(report);
	print_remarks("Faults", report->faults);
	print_remarks("Standing out", report->outliers);
	print_steps(&report->job);
	print_users_variables(&report->job);
}
