#include "cli/history/job.h"

#include <sys/param.h>

#include "cli/history/memory.h"

/* By which nodes' clocks and launches may differ. */
#define LEEWAY_S 60

static int compare_jobs(const struct gp_entry *one, const struct gp_entry *other)
{
	const int order = strverscmp(one->array, other->array);

	return order ? order : GP_COMPARE(one->job, other->job);
}

static bool have_one_name(const struct gp_entry *one, const struct gp_entry *other)
{
	return compare_jobs(one, other) == 0 && one->step == other->step;
}

static int by_step_and_start(const void *left, const void *right)
{
	const struct gp_entry *const one = left;
	const struct gp_entry *const other = right;
	int order = compare_jobs(one, other);

	order = order ? order : strverscmp(one->step, other->step);
	order = order ? order : GP_COMPARE(one->start, other->start);
	return order ? order : strverscmp(one->node, other->node);
}

static int by_node(const void *left, const void *right)
{
	return strverscmp(((const struct gp_entry *)left)->node,
			  ((const struct gp_entry *)right)->node);
}

static int by_job_and_start(const void *left, const void *right)
{
	const struct gp_job_step *const one = left;
	const struct gp_job_step *const other = right;
	int order = compare_jobs(one->entries, other->entries);

	order = order ? order : GP_COMPARE(one->start, other->start);
	order = order ? order
		      : GP_COMPARE(gp_entry_is_shell(other->entries),
				   gp_entry_is_shell(one->entries));
	return order ? order : GP_COMPARE(one->entries, other->entries);
}

static void drop_copies(struct gp_entries *entries)
{
	size_t count = 0;

	for (size_t i = 0; i < entries->count; i++) {
		if (!count || by_step_and_start(&entries->items[count - 1], &entries->items[i]))
			entries->items[count++] = entries->items[i];
	}
	entries->count = count;
}

static void add_entry(struct gp_job_step *step, const struct gp_entry *entry)
{
	step->count++;
	step->end = MAX(step->end, entry->start + entry->seconds);
	step->task_count += entry->task_count;
	step->has_rail_bytes |= entry->counted_rails > 0;
	step->has_tcp_bytes |= entry->counts_tcp;
	step->counts_packets |= entry->counts_packets;
	step->rail_bytes += entry->rail_bytes;
	step->tcp_bytes += gp_both_ways(entry->front_end) + gp_both_ways(entry->netdevs);
}

/* A task's own failure says more than the signal with which Slurm then ends the others. */
static unsigned gravity(const struct gp_entry *entry)
{
	return !entry->has_started ? 3 : entry->exit_code ? 2 : entry->signal ? 1 : 0;
}

/* Takes the entries up to one that belongs to another step, or to another run of this one. */
static struct gp_job_step take_step(struct gp_entry *entries, size_t count)
{
	struct gp_job_step step = {.entries = entries,
				   .start = entries->start,
				   .end = entries->start,
				   .outcome = entries};
	const size_t most = gp_entry_is_shell(entries) ? 1 : count;
	struct gp_set nodes = {0};

	for (const struct gp_entry *entry = entries;
	     step.count < most && have_one_name(entry, entries) && entry->uid == entries->uid &&
	     entry->start <= step.end + LEEWAY_S && gp_set_add(&nodes, entry->node);
	     entry++)
		add_entry(&step, entry);
	gp_set_clear(&nodes);
	qsort(entries, step.count, sizeof(*entries), by_node);
	for (size_t i = 0; i < step.count; i++) {
		if (gravity(&entries[i]) > gravity(step.outcome))
			step.outcome = &entries[i];
	}
	step.name = *entries->array ? gp_internf("%s.%s", entries->array, entries->step)
				    : gp_internf("%u.%s", entries->job, entries->step);
	return step;
}

/* A run has one user, has each step once, and lies within its script. Returns its steps' count. */
static size_t take_run(struct gp_job_step *steps, size_t most, unsigned run)
{
	bool has_script = false;
	struct gp_set names = {0};
	struct gp_set nodes = {0};
	double end = steps->end;
	size_t count = 0;

	for (; count < most; count++) {
		struct gp_job_step *const step = &steps[count];
		const bool is_script = strcmp(step->entries->step, "batch") == 0;

		if (compare_jobs(step->entries, steps->entries) ||
		    step->entries->uid != steps->entries->uid || !gp_set_add(&names, step->name) ||
		    ((has_script || is_script) && step->start > end + LEEWAY_S))
			break;
		has_script |= is_script;
		end = MAX(end, step->end);
		step->run = run;
		for (size_t i = 0; i < step->count && !gp_entry_is_shell(step->entries); i++)
			gp_set_add(&nodes, step->entries[i].node);
	}
	for (size_t i = 0; i < count; i++)
		steps[i].spans_steps = gp_entry_is_shell(steps[i].entries) &&
				       gp_set_has(&nodes, steps[i].entries->node);
	gp_set_clear(&names);
	gp_set_clear(&nodes);
	return count;
}

static void number_runs(struct gp_job *job)
{
	for (size_t first = 0, end = 0; first < job->count; first = end) {
		unsigned runs = 0;

		while (end < job->count &&
		       compare_jobs(job->items[end].entries, job->items[first].entries) == 0)
			end += take_run(&job->items[end], job->count - end, ++runs);
		job->most_runs = MAX(job->most_runs, runs);
		for (struct gp_job_step *step = &job->items[first]; step < &job->items[end]; step++)
			step->label = runs > 1 ? gp_internf("%s (run %u)", step->name, step->run)
					       : step->name;
	}
}

struct gp_job gp_job_assemble(struct gp_entries *entries)
{
	struct gp_job job = {0};

	GP_SORT(entries, by_step_and_start);
	drop_copies(entries);
	for (size_t i = 0; i < entries->count; i += job.items[job.count - 1].count)
		*GP_NEXT(&job) = take_step(&entries->items[i], entries->count - i);
	GP_SORT(&job, by_job_and_start);
	number_runs(&job);
	return job;
}
