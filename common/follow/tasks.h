/* The tasks whose workers are followed, and which of them a process comes from. */
#ifndef GPUPOD_FOLLOW_TASKS_H
#define GPUPOD_FOLLOW_TASKS_H

#include "common/config/launchers.h"
#include "common/os/cgroup.h"
#include "common/os/process.h"
#include "common/plan/step.h"

#define GP_MAX_GENERATIONS 32

/* What a task tells the follower, just before it starts its program. */
struct gp_task_report {
	struct gp_step step; /* only its task count, GPUs, CPUs, `bind` and `map` */
	unsigned local_id;
	struct gp_rank inherited; /* a launcher's rank that its environment has already */
	gp_mask gpus;
	gp_mask openable;
	cpu_set_t mask;
	bool has_map; /* from the user */
	bool verbose;
	char label[128]; /* starts each line for the user */
};

struct gp_followed_task {
	struct gp_task_report report;
	struct gp_process_id id;
	int output;                    /* its standard error, or -1 */
	struct gp_process_id launcher; /* the last that was seen to start a real worker */
	bool was_advised;
};

/* Only a task with several GPUs is followed, so there are no more of them than of GPUs. */
struct gp_followed_tasks {
	const struct gp_root *root;
	struct gp_step_cgroup cgroup;
	uint64_t first_start;
	unsigned count;
	struct gp_followed_task items[GP_MAX_GPUS];
};

/* A process and its ancestors, up to its task unless one of them has ended. */
struct gp_lineage {
	struct gp_followed_task *task;
	unsigned count;
	struct gp_process members[GP_MAX_GENERATIONS];
};

/* On success the task owns `output`. */
bool gp_tasks_add(struct gp_followed_tasks *tasks, pid_t pid, const struct gp_task_report *report,
		  int output);

/* Starts a lineage with that process alone, if it is in the step's cgroup and no older than it. */
bool gp_lineage_open(const struct gp_followed_tasks *tasks, pid_t pid, struct gp_lineage *lineage);

/* Adds the ancestors, and fails if the process comes from none of the tasks. */
bool gp_lineage_trace(struct gp_followed_tasks *tasks, struct gp_lineage *lineage);

void gp_lineage_close(struct gp_lineage *lineage);

#endif
