/* Comparing a step's rails and GPUs at its end with how they were at its start. */
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "common/launch/handles.h"
#include "common/watch/history.h"
#include "common/watch/lines.h"

/* A step that succeeded spends on each reading only one part in this many of its own time. */
#define STEP_SHARE 20

/* The counters may always take this long. */
#define FREE_US 2000

/* A shorter step has not even started CUDA. */
#define LEAST_GPU_STEP_MS 100

static struct gp_scope scope_of(const struct gpupod_step *step, gp_mask gpus)
{
	struct gp_scope scope = gp_step_scope(step);

	scope.gpus = gpus & gp_mask_below(step->node->machine.gpu_count);
	scope.afresh = true;
	return scope;
}

bool gpupod_step_watch(struct gpupod_step *step, struct gpupod_error *error)
{
	struct gp_watch *const watch = &step->watch;
	/* A shell has variables, but no task. */
	const unsigned tasks = MAX(MIN(step->counts[GPUPOD_TASKS], GP_MAX_TASKS), 1);
	/* Only the tasks can tell which GPUs are the step's. */
	const struct gp_scope scope = scope_of(step, ~(gp_mask)0);

	if (watch->notes)
		return gp_fail(error, "the step is already watched");
	clock_gettime(CLOCK_REALTIME, &watch->start);
	watch->start_ms = gp_now_ms();
	if (step->node->source != GP_NODE_XML)
		watch->baseline = gp_baseline_start(&scope);
	watch->notes = gp_task_notes_new(step->config->keys.node.history ? tasks : 0);
	return watch->notes || gp_fail_memory(error);
}

static void compare_links(const struct gpupod_step *step, const struct gp_scope *scope,
			  bool at_any_cost, struct gp_changes *changes)
{
	const struct gp_sample_of_links *const then =
		gp_baseline_await(step->watch.baseline, at_any_cost ? GP_READ_LIMIT_MS : 0);
	uint64_t cost_us = 0;

	if (!then)
		return;
	gp_for_each_rail (i, scope)
		cost_us += then->rail_us;
	changes->knows_links =
		(at_any_cost || cost_us <= FREE_US + changes->span_ms * 1000 / STEP_SHARE) &&
		gp_sample_take(scope, &changes->links);
	if (!changes->knows_links)
		return;
	gp_sample_subtract(scope, &changes->links, then);
	gp_changes_judge_links(scope, changes);
}

/* The new answers also replace those in the cache, so the next launch learns of a fault. */
static void compare_gpus(const struct gpupod_step *step, const struct gp_scope *scope,
			 bool at_any_cost, struct gp_changes *changes)
{
	if (!gp_facts_wanted(step->facts, &gp_nvml_reading) ||
	    gp_facts_failure(step->facts, &gp_nvml_reading))
		return;

	const struct gp_nvml_facts *const then = gp_nvml_facts(step->facts);
	if (then->state != GP_NVML_USUAL || *then->problem ||
	    changes->span_ms < LEAST_GPU_STEP_MS ||
	    (!at_any_cost && then->spent_ms > changes->span_ms / STEP_SHARE))
		return;

	struct gp_facts *const now = gp_facts_new(step->facts);
	struct gpupod_error ignored;

	if (now && gp_facts_add(now, &gp_nvml_reading, true) &&
	    gp_facts_read(now, scope, &step->config->host, &ignored))
		gp_changes_judge_gpus(scope, step->facts, now, changes);
	gp_facts_free(now);
}

static bool record(const struct gpupod_step *step, const struct gp_scope *scope,
		   const struct gpupod_ending *ending, const struct gp_changes *changes,
		   struct gpupod_error *error)
{
	const struct gp_step_record record = {
		.scope = scope,
		.ending = ending,
		.start = step->watch.start,
		.variable_names = step->variable_names,
		.notes = step->watch.notes,
		.changes = changes,
	};

	return gp_history_append(&record, error) ||
	       gp_fail(error, "the step is not in the history: %s", error->message);
}

bool gpupod_step_review(const struct gpupod_step *step, const struct gpupod_ending *ending,
			gpupod_note_fn *note, void *context, struct gpupod_error *error)
{
	if (!step->watch.notes)
		return gp_fail(error, "the step is not watched");

	struct gp_changes *const changes = gp_handle_new(sizeof(*changes), error);
	const struct gp_scope scope = scope_of(step, gp_noted_gpus(step->watch.notes));
	const struct gp_listener listener = {note, context};
	const bool has_failed = ending->status != 0;

	if (!changes)
		return false;
	changes->start_ms = step->watch.start_ms;
	changes->span_ms = gp_now_ms() - changes->start_ms;
	if (scope.gpus) {
		compare_links(step, &scope, has_failed || step->options.verbose, changes);
		compare_gpus(step, &scope, has_failed, changes);
	}
	if (note && step->options.verbose && changes->knows_links)
		gp_tell_traffic(&scope, &changes->links, &listener);
	if (note && step->checks != GPUPOD_NO_CHECKS)
		gp_tell_faults(&scope, changes, ending, &listener);

	const bool done =
		!scope.config->node.history || record(step, &scope, ending, changes, error);
	gp_findings_free(&changes->findings);
	free(changes);
	return done;
}
