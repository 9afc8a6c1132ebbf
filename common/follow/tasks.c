#include "common/follow/tasks.h"

#include <sys/param.h>

bool gp_tasks_add(struct gp_followed_tasks *tasks, pid_t pid, const struct gp_task_report *report,
		  int output)
{
	struct gp_process process;

	if (tasks->count == GP_LENGTH(tasks->items) || !gp_process_open(tasks->root, pid, &process))
		return false;

	const bool known = tasks->count > 0 || gp_cgroup_read_step(&process.folder, &tasks->cgroup);
	if (known) {
		tasks->first_start =
			tasks->count ? MIN(tasks->first_start, process.id.start) : process.id.start;
		tasks->items[tasks->count++] = (struct gp_followed_task){
			.report = *report, .id = process.id, .output = output};
	}
	gp_process_close(&process);
	return known;
}

static bool is_the_steps(const struct gp_followed_tasks *tasks, const struct gp_process *process)
{
	struct gp_step_cgroup cgroup;

	return process->id.start >= tasks->first_start &&
	       gp_cgroup_read_step(&process->folder, &cgroup) &&
	       strcmp(cgroup.text, tasks->cgroup.text) == 0;
}

bool gp_lineage_open(const struct gp_followed_tasks *tasks, pid_t pid, struct gp_lineage *lineage)
{
	lineage->task = NULL;
	lineage->count = tasks->count > 0 && gp_process_open(tasks->root, pid, lineage->members);
	if (lineage->count > 0 && !is_the_steps(tasks, lineage->members))
		gp_lineage_close(lineage);
	return lineage->count > 0;
}

static struct gp_followed_task *find_task(struct gp_followed_tasks *tasks, struct gp_process_id id)
{
	for (unsigned i = 0; i < tasks->count; i++) {
		if (gp_same_process(tasks->items[i].id, id))
			return &tasks->items[i];
	}
	return NULL;
}

static bool add_parent(const struct gp_followed_tasks *tasks, struct gp_lineage *lineage)
{
	struct gp_process *const parent = &lineage->members[lineage->count];

	if (lineage->count == GP_MAX_GENERATIONS ||
	    !gp_process_open_parent(tasks->root, parent - 1, parent))
		return false;
	if (!is_the_steps(tasks, parent)) {
		gp_process_close(parent);
		return false;
	}
	lineage->count++;
	return true;
}

bool gp_lineage_trace(struct gp_followed_tasks *tasks, struct gp_lineage *lineage)
{
	do
		lineage->task = find_task(tasks, lineage->members[lineage->count - 1].id);
	while (!lineage->task && add_parent(tasks, lineage));

	/* A launcher that was put in the background may have lost its parent. */
	if (!lineage->task && tasks->cgroup.is_a_steps && tasks->items->report.step.task_count <= 1)
		lineage->task = tasks->items;
	return lineage->task;
}

void gp_lineage_close(struct gp_lineage *lineage)
{
	while (lineage->count > 0)
		gp_process_close(&lineage->members[--lineage->count]);
}
