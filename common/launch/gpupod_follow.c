/* Having a task's workers followed. */
#include <unistd.h>

#include "common/launch/handles.h"

bool gpupod_step_follow(struct gpupod_step *step, uid_t user, gid_t group,
			struct gpupod_error *error)
{
	if (step->opened->source != GP_NODE_LIVE)
		return gp_fail(error, "nothing is bound on another machine's layout");
	if (!step->follower)
		step->follower = gp_follower_start(step->opened, user, group, error);
	return step->follower;
}

static gp_mask gpus_to_share(const struct gpupod_task *task)
{
	return task->step->task_count > 1 ? task->place.gpus : task->step->gpus;
}

bool gpupod_task_may_launch(const struct gpupod_task *task)
{
	const struct gpupod_step *const step = task->step;

	return step->node->source == GP_NODE_LIVE && step->chosen.bind != GP_BIND_NONE &&
	       !step->visible.sliced && gp_mask_count(gpus_to_share(task)) > 1;
}

bool gpupod_task_follow(const struct gpupod_task *task, const char *label,
			struct gpupod_error *error)
{
	const struct gpupod_step *const step = task->step;
	const bool was_raised =
		step->counts[GPUPOD_GPUS_ASKED] && !step->chosen.given[GP_OPTION_MAP];
	struct gp_task_report report = {
		.step = {.task_count = step->task_count,
			 .gpus = step->gpus,
			 .cpus = step->cpus,
			 .bind = step->chosen.bind,
			 .map = was_raised ? GP_MAP_FIRST : step->chosen.map},
		.local_id = task->rank,
		.gpus = gpus_to_share(task),
		.openable = step->visible.openable,
		.has_map = step->chosen.given[GP_OPTION_MAP],
		.verbose = step->chosen.verbose,
	};

	if (!step->follower)
		return gp_fail(error, "the step has no follower");
	gp_rank_read(step->user.environment, &report.inherited, error);
	sched_getaffinity(0, sizeof(report.mask), &report.mask);
	gp_format_line(report.label, sizeof(report.label), "%s", label);
	return gp_follower_report(step->follower, &report, error);
}
