#include "common/follow/candidate.h"

#include "common/follow/programs.h"

#define DEVICE_LIST "CUDA_VISIBLE_DEVICES"

const struct gp_process *gp_candidate_launcher(const struct gp_candidate *candidate)
{
	return candidate->launcher < candidate->lineage.count
		       ? &candidate->lineage.members[candidate->launcher]
		       : NULL;
}

static bool have_same_list(char *const a[], char *const b[])
{
	const char *const first = gp_environment_get(a, DEVICE_LIST);
	const char *const second = gp_environment_get(b, DEVICE_LIST);

	return first && second && strcmp(first, second) == 0;
}

static void find_launcher(struct gp_candidate *candidate)
{
	const struct gp_lineage *const lineage = &candidate->lineage;
	struct gpupod_error ignored;

	candidate->shares_list = false;
	for (candidate->launcher = 1; candidate->launcher < lineage->count; candidate->launcher++) {
		struct gp_strings environment;
		struct gp_rank rank = {0};

		if (gp_strings_read(gp_candidate_launcher(candidate)->folder.fd, "environ",
				    &environment))
			gp_rank_read(environment.items, &rank, &ignored);

		const bool is_launcher = !gp_rank_equals(rank, candidate->rank);
		if (is_launcher && environment.items)
			candidate->shares_list =
				have_same_list(environment.items, candidate->environment.items);
		gp_strings_free(&environment);
		if (is_launcher)
			return;
	}
}

bool gp_rank_copies_local_id(const struct gp_task_report *task, struct gp_rank rank)
{
	return rank.launcher == GP_PYTORCH && rank.number == task->local_id;
}

bool gp_rank_may_be_the_tasks(const struct gp_task_report *task, struct gp_rank rank)
{
	return gp_rank_equals(rank, task->inherited) ||
	       (gp_rank_copies_local_id(task, rank) &&
		(rank.count == 0 || (rank.count > 1 && rank.count == task->step.task_count)));
}

/* A rank that may be the task's is a worker's only under a launcher that has given out another. */
static bool is_real_worker(const struct gp_candidate *candidate)
{
	const struct gp_lineage *const lineage = &candidate->lineage;

	for (unsigned i = 1; i < lineage->count; i++) {
		if (gp_same_process(lineage->members[i].id, lineage->task->launcher))
			return true;
	}
	return !gp_rank_may_be_the_tasks(&lineage->task->report, candidate->rank);
}

/* A script may have changed its options since the task began. False if it wants no placement. */
static bool read_wishes(struct gp_candidate *candidate)
{
	char *const *const environment = candidate->environment.items;
	struct gp_options options = {0};
	struct gpupod_error ignored;

	gp_options_read(&options, environment, &ignored);
	candidate->step = candidate->lineage.task->report.step;
	candidate->has_map =
		candidate->lineage.task->report.has_map || options.given[GP_OPTION_MAP];
	if (options.given[GP_OPTION_BIND])
		candidate->step.bind = options.bind;
	if (options.given[GP_OPTION_MAP])
		candidate->step.map = options.map;
	return options.enabled == GP_ON && candidate->step.bind != GP_BIND_NONE &&
	       !gp_environment_get(environment, GP_PLACED_VARIABLE);
}

static bool find_devices(const struct gp_node *node, struct gp_candidate *candidate)
{
	const struct gp_task_report *const task = &candidate->lineage.task->report;
	struct gp_visible_gpus *const visible = &candidate->visible;
	struct gpupod_error ignored;
	unsigned kept = 0;

	if (!gp_visible_select(node, task->openable,
			       gp_environment_get(candidate->environment.items, DEVICE_LIST),
			       visible, &ignored) ||
	    visible->sliced)
		return false;

	/* Launchers in several tasks that all see every GPU are taken to keep to their own. */
	if (task->step.task_count > 1 && visible->gpus == task->step.gpus) {
		for (unsigned i = 0; i < visible->count; i++) {
			if (task->gpus & gp_bit(visible->order[i]))
				visible->order[kept++] = visible->order[i];
		}
		visible->count = kept;
	}
	return true;
}

bool gp_candidate_open(const struct gp_node *node, struct gp_followed_tasks *tasks, pid_t pid,
		       struct gp_candidate *candidate)
{
	const struct gp_process *const process = candidate->lineage.members;
	struct gpupod_error ignored;

	if (!gp_lineage_open(tasks, pid, &candidate->lineage))
		return false;
	if (gp_strings_read(process->folder.fd, "environ", &candidate->environment) &&
	    gp_rank_read(candidate->environment.items, &candidate->rank, &ignored) &&
	    candidate->rank.launcher && gp_lineage_trace(tasks, &candidate->lineage) &&
	    is_real_worker(candidate) && read_wishes(candidate) && find_devices(node, candidate) &&
	    !gp_is_wrapper(process)) {
		find_launcher(candidate);
		return true;
	}
	gp_candidate_close(candidate);
	return false;
}

void gp_candidate_close(struct gp_candidate *candidate)
{
	gp_strings_free(&candidate->environment);
	gp_lineage_close(&candidate->lineage);
}

struct gp_worker gp_candidate_as_worker(const struct gp_candidate *candidate)
{
	return (struct gp_worker){candidate->rank, candidate->visible.count,
				  candidate->visible.order, candidate->shares_list};
}
