#include "cli/history/faults.h"

#include "cli/history/memory.h"

/* Without the detail, as a shell may have counted more of the same. */
static const char *identify(const struct gp_job_step *step, const struct gp_entry *entry,
			    const struct gp_finding_entry *finding)
{
	return gp_internf("%u %u %s %s %s %s %s", entry->job, step->run, entry->node, finding->when,
			  finding->id, finding->status, finding->subject);
}

static void add_faults(const struct gp_job_step *step, struct gp_set *of_steps,
		       struct gp_remarks *faults)
{
	for (const struct gp_entry *entry = step->entries; entry < step->entries + step->count;
	     entry++) {
		for (size_t i = 0; i < entry->finding_count; i++) {
			const char *const fault = identify(step, entry, &entry->findings[i]);

			if (!step->spans_steps)
				gp_set_add(of_steps, fault);
			if (!step->spans_steps || !gp_set_has(of_steps, fault))
				GP_APPEND(faults, step, entry->node, entry->findings[i]);
		}
	}
}

struct gp_remarks gp_find_faults(const struct gp_job *job)
{
	struct gp_remarks faults = {0};
	struct gp_set of_steps = {0};

	for (size_t i = 0; i < job->count; i++) {
		if (!job->items[i].spans_steps)
			add_faults(&job->items[i], &of_steps, &faults);
	}
	for (size_t i = 0; i < job->count; i++) {
		if (job->items[i].spans_steps)
			add_faults(&job->items[i], &of_steps, &faults);
	}
	gp_set_clear(&of_steps);
	gp_remarks_sort(&faults);
	return faults;
}
