#include "common/follow/workers.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/base/cpulist.h"
#include "common/base/strings.h"
#include "common/base/words.h"
#include "common/follow/open_mpi.h"
#include "common/follow/programs.h"
#include "common/node/visible.h"
#include "common/plan/workers.h"

#define DEVICE_LIST "CUDA_VISIBLE_DEVICES"

struct candidate {
	struct gp_lineage lineage;
	struct gp_strings environment;
	struct gp_rank rank;
	unsigned launcher; /* its place in the lineage, or past the end */
	bool shares_list;  /* of devices, with its launcher */
	bool has_map;
	struct gp_step step;
	struct gp_visible_gpus visible;
};

static const struct gp_process *launcher_of(const struct candidate *candidate)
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

static void find_launcher(struct candidate *candidate)
{
	const struct gp_lineage *const lineage = &candidate->lineage;
	struct gpupod_error ignored;

	candidate->shares_list = false;
	for (candidate->launcher = 1; candidate->launcher < lineage->count; candidate->launcher++) {
		struct gp_strings environment;
		struct gp_rank rank = {0};

		if (gp_strings_read(launcher_of(candidate)->folder.fd, "environ", &environment))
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

/* pyxis and many scripts copy SLURM_LOCALID to LOCAL_RANK. */
static bool copies_local_id(const struct gp_task_report *task, struct gp_rank rank)
{
	return rank.launcher == GP_PYTORCH && rank.number == task->local_id;
}

/* A job may also inherit a rank from where it was submitted. */
static bool may_be_the_tasks(const struct gp_task_report *task, struct gp_rank rank)
{
	return gp_rank_equals(rank, task->inherited) ||
	       (copies_local_id(task, rank) &&
		(rank.count == 0 || (rank.count > 1 && rank.count == task->step.task_count)));
}

/* Such a rank is a worker's only under a launcher that has given out another. */
static bool is_real_worker(const struct candidate *candidate)
{
	const struct gp_lineage *const lineage = &candidate->lineage;

	for (unsigned i = 1; i < lineage->count; i++) {
		if (gp_same_process(lineage->members[i].id, lineage->task->launcher))
			return true;
	}
	return !may_be_the_tasks(&lineage->task->report, candidate->rank);
}

/* A script may have changed its options since the task began. False if it wants no placement. */
static bool read_wishes(struct candidate *candidate)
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

static bool find_devices(const struct gp_node *node, struct candidate *candidate)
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

static struct gp_worker as_worker(const struct candidate *candidate, struct gp_rank rank)
{
	return (struct gp_worker){rank, candidate->visible.count, candidate->visible.order,
				  candidate->shares_list};
}

static bool plan(const struct gp_workers *workers, const struct candidate *candidate,
		 struct gp_rank rank, struct gp_task *place)
{
	const struct gp_worker worker = as_worker(candidate, rank);
	struct gpupod_error ignored;

	return gp_plan_worker(&workers->node->machine, &candidate->step, &worker, place, &ignored);
}

/* Whether the worker, or the part of it that started this process, has since bound itself. */
static bool has_left_its_place(const struct gp_workers *workers, const struct candidate *candidate)
{
	cpu_set_t mask;

	for (unsigned i = 0; i < candidate->launcher; i++) {
		const struct gp_process *const member = &candidate->lineage.members[i];
		const struct gp_placed_worker *const placed =
			gp_placed_find(&workers->placed, member->id);

		if (placed && gp_process_mask(member, &mask) && !CPU_EQUAL(&mask, &placed->mask))
			return true;
	}
	return false;
}

/* It may have been placed as an earlier program, or have inherited the place of its launcher. */
static bool has_mask_from_us(const struct gp_workers *workers, const struct candidate *candidate,
			     const cpu_set_t *mask)
{
	const struct gp_process *const launcher = launcher_of(candidate);
	const struct gp_placed_worker *const own =
		gp_placed_find(&workers->placed, candidate->lineage.members->id);
	const struct gp_placed_worker *const launchers =
		launcher ? gp_placed_find(&workers->placed, launcher->id) : NULL;

	return (own && CPU_EQUAL(&own->mask, mask)) ||
	       (launchers && launchers->may_launch && CPU_EQUAL(&launchers->mask, mask));
}

static bool is_nobodys_choice(const struct gp_workers *workers, const struct candidate *candidate,
			      const cpu_set_t *mask)
{
	return !has_left_its_place(workers, candidate) &&
	       (CPU_EQUAL(mask, &candidate->lineage.task->report.mask) ||
		has_mask_from_us(workers, candidate, mask) ||
		gp_open_mpi_bound_unasked(&workers->node->machine, &candidate->lineage,
					  candidate->environment.items, mask));
}

/* The children that it has started by now go with it. */
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
static bool move_family(const struct gp_root *root, const struct gp_process *process,
			const cpu_set_t *from, const cpu_set_t *to, unsigned depth)
{
	struct gp_text pids = {0};
	struct gp_process child;
	struct gp_span word;

	if (!CPU_EQUAL(from, to) && !gp_process_move(process, from, to))
		return false;
	if (!CPU_EQUAL(from, to) && depth < GP_MAX_GENERATIONS)
		gp_process_list_children(process, &pids);
	for (const char *rest = pids.data; gp_list_next(&rest, &word);) {
		if (gp_process_open(root, (pid_t)strtol(word.start, NULL, 10), &child) &&
		    child.parent == process->id.pid && !gp_is_wrapper(&child))
			move_family(root, &child, from, to, depth + 1);
		gp_process_close(&child);
	}
	gp_text_free(&pids);
	return true;
}

static void list(const struct gp_machine *machine, const struct gp_followed_task *task,
		 unsigned rank, const struct gp_task *place)
{
	struct gp_text line = {0};

	gp_text_add(&line, "%sworker %u: GPU ", task->report.label, rank);
	gp_machine_describe_gpus(machine, place->gpus, &line);
	gp_text_put(&line, ", CPUs ");
	gp_cpulist_describe(&place->cpus, &line);
	if (!line.failed)
		dprintf(task->output, "%s\n", line.data);
	gp_text_free(&line);
}

static void record(struct gp_workers *workers, const struct gp_followed_task *task, unsigned rank,
		   const struct gp_task *place, struct gp_placed_worker placed)
{
	placed.mask = place->cpus;
	if (gp_placed_add(&workers->placed, &placed) && task->report.verbose)
		list(&workers->node->machine, task, rank, place);
}

/* The first rank of all says it, once for its task. */
static void advise_on_map(const struct candidate *candidate)
{
	struct gp_followed_task *const task = candidate->lineage.task;
	char *const *const environment = candidate->environment.items;
	const struct gp_worker worker = as_worker(candidate, candidate->rank);

	if (task->was_advised || candidate->has_map || candidate->rank.number > 0 ||
	    !gp_worker_gets_a_group(&worker, candidate->step.map) ||
	    gp_environment_number(environment, "OMPI_COMM_WORLD_RANK") > 0 ||
	    gp_environment_number(environment, "PMI_RANK") > 0)
		return;
	task->was_advised = true;
	dprintf(task->output,
		"%sthere are fewer ranks than GPUs, so each is placed for a group of them; "
		"if rank i uses only GPU i, give the job --gpupod-map=first\n",
		task->report.label);
}

/* Lightning starts copies of its script as ranks 1 and up, and is rank 0 itself. */
static void place_launcher_as_first(struct gp_workers *workers, const struct candidate *candidate)
{
	const struct gp_followed_task *const task = candidate->lineage.task;
	const struct gp_process *const launcher = launcher_of(candidate);
	struct gp_task place;

	if (candidate->rank.launcher == GP_PYTORCH && candidate->rank.count == 0 &&
	    candidate->rank.number > 0 &&
	    gp_run_same_script(launcher, candidate->lineage.members) &&
	    plan(workers, candidate, (struct gp_rank){.launcher = GP_PYTORCH}, &place) &&
	    move_family(workers->tasks.root, launcher, &task->report.mask, &place.cpus, 0))
		record(workers, task, 0, &place,
		       (struct gp_placed_worker){launcher->id, launcher->id, .may_launch = true});
}

static void note_launcher(struct gp_workers *workers, const struct candidate *candidate)
{
	struct gp_followed_task *const task = candidate->lineage.task;
	const struct gp_process *const launcher = launcher_of(candidate);
	struct gp_rank sibling = candidate->rank;

	if (!launcher || gp_same_process(launcher->id, task->launcher) ||
	    may_be_the_tasks(&task->report, candidate->rank))
		return;
	task->launcher = launcher->id;
	place_launcher_as_first(workers, candidate);
	sibling.number = task->report.inherited.launcher ? task->report.inherited.number
							 : task->report.local_id;
	workers->may_have_missed |= may_be_the_tasks(&task->report, sibling);
}

static void place_worker(struct gp_workers *workers, struct candidate *candidate)
{
	const struct gp_process *const process = candidate->lineage.members;
	struct gp_task place;
	cpu_set_t mask;

	find_launcher(candidate);
	/* The mask is read after the program, or that of a numactl could pass for its program's. */
	if (!is_real_worker(candidate) || !read_wishes(candidate) ||
	    !find_devices(workers->node, candidate) || gp_is_wrapper(process) ||
	    !gp_process_mask(process, &mask) || !is_nobodys_choice(workers, candidate, &mask) ||
	    !plan(workers, candidate, candidate->rank, &place) ||
	    !move_family(workers->tasks.root, process, &mask, &place.cpus, 0))
		return;
	record(workers, candidate->lineage.task, candidate->rank.number, &place,
	       (struct gp_placed_worker){
		       .id = process->id,
		       .started = candidate->lineage.members[candidate->launcher - 1].id,
		       .may_launch =
			       gp_mask_count(place.gpus) > 1 ||
			       copies_local_id(&candidate->lineage.task->report, candidate->rank)});
	advise_on_map(candidate);
	note_launcher(workers, candidate);
}

void gp_workers_examine(struct gp_workers *workers, pid_t pid)
{
	struct candidate candidate;
	struct gpupod_error ignored;

	if (!gp_lineage_open(&workers->tasks, pid, &candidate.lineage))
		return;
	if (gp_strings_read(candidate.lineage.members->folder.fd, "environ",
			    &candidate.environment) &&
	    gp_rank_read(candidate.environment.items, &candidate.rank, &ignored) &&
	    candidate.rank.launcher && gp_lineage_trace(&workers->tasks, &candidate.lineage))
		place_worker(workers, &candidate);
	gp_strings_free(&candidate.environment);
	gp_lineage_close(&candidate.lineage);
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
static void search_from(struct gp_workers *workers, pid_t pid, unsigned depth)
{
	struct gp_text pids = {0};
	struct gp_process process;
	struct gp_span word;

	gp_workers_examine(workers, pid);
	if (depth < GP_MAX_GENERATIONS && gp_process_open(workers->tasks.root, pid, &process)) {
		gp_process_list_children(&process, &pids);
		gp_process_close(&process);
	}
	for (const char *rest = pids.data; gp_list_next(&rest, &word);)
		search_from(workers, (pid_t)strtol(word.start, NULL, 10), depth + 1);
	gp_text_free(&pids);
}

void gp_workers_search(struct gp_workers *workers)
{
	workers->may_have_missed = false;
	for (unsigned i = 0; i < workers->tasks.count; i++)
		search_from(workers, workers->tasks.items[i].id.pid, 0);
}
