#include "common/follow/workers.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/cpulist.h"
#include "common/base/words.h"
#include "common/follow/candidate.h"
#include "common/follow/open_mpi.h"
#include "common/follow/programs.h"

static bool plan(const struct gp_workers *workers, const struct gp_candidate *candidate,
		 unsigned rank, struct gp_task *place)
{
	struct gp_worker worker = gp_candidate_as_worker(candidate);
	struct gpupod_error ignored;

	worker.rank.number = rank;
	return gp_plan_worker(&workers->node->machine, &candidate->step, &worker, place, &ignored);
}

/* Whether the worker, or the part of it that started this process, has since bound itself. */
static bool has_left_its_place(const struct gp_workers *workers,
			       const struct gp_candidate *candidate)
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
static bool has_mask_from_us(const struct gp_workers *workers, const struct gp_candidate *candidate,
			     const cpu_set_t *mask)
{
	for (unsigned i = 0; i < candidate->lineage.count; i++) {
		const struct gp_placed_worker *const placed =
			gp_placed_find(&workers->placed, candidate->lineage.members[i].id);

		if (placed)
			return CPU_EQUAL(&placed->mask, mask) &&
			       (i == 0 || (i >= candidate->launcher && placed->may_launch));
	}
	return false;
}

static bool is_nobodys_choice(const struct gp_workers *workers,
			      const struct gp_candidate *candidate, const cpu_set_t *mask)
{
	return !has_left_its_place(workers, candidate) &&
	       (CPU_EQUAL(mask, &candidate->lineage.task->report.mask) ||
		has_mask_from_us(workers, candidate, mask) ||
		gp_open_mpi_bound_unasked(&workers->node->machine, &candidate->lineage,
					  candidate->environment.items, mask));
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
static void move_children(const struct gp_root *root, const struct gp_process *process,
			  const cpu_set_t *from, const cpu_set_t *to, unsigned depth)
{
	struct gp_text pids = {0};
	struct gp_process child;
	struct gp_span word;

	if (depth < GP_MAX_GENERATIONS)
		gp_process_list_children(process, &pids);
	for (const char *rest = pids.data; gp_list_next(&rest, &word);) {
		if (gp_process_open(root, (pid_t)strtol(word.start, NULL, 10), &child) &&
		    child.parent == process->id.pid && !gp_is_wrapper(&child) &&
		    gp_process_move(&child, from, to))
			move_children(root, &child, from, to, depth + 1);
		gp_process_close(&child);
	}
	gp_text_free(&pids);
}

static bool move_family(const struct gp_root *root, const struct gp_process *process,
			const cpu_set_t *from, const cpu_set_t *to)
{
	if (CPU_EQUAL(from, to))
		return true;
	if (!gp_process_move(process, from, to))
		return false;
	move_children(root, process, from, to, 0);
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
static void advise_on_map(const struct gp_candidate *candidate)
{
	struct gp_followed_task *const task = candidate->lineage.task;
	char *const *const environment = candidate->environment.items;
	const struct gp_worker worker = gp_candidate_as_worker(candidate);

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
static void place_launcher_as_first(struct gp_workers *workers,
				    const struct gp_candidate *candidate)
{
	const struct gp_followed_task *const task = candidate->lineage.task;
	const struct gp_process *const launcher = gp_candidate_launcher(candidate);
	struct gp_task place;

	if (candidate->rank.launcher == GP_PYTORCH && candidate->rank.count == 0 &&
	    candidate->rank.number > 0 &&
	    gp_run_same_script(launcher, candidate->lineage.members) &&
	    plan(workers, candidate, 0, &place) &&
	    move_family(workers->tasks.root, launcher, &task->report.mask, &place.cpus))
		record(workers, task, 0, &place,
		       (struct gp_placed_worker){.id = launcher->id,
						 .started = launcher->id,
						 .earlier_mask = task->report.mask,
						 .may_launch = true});
}

static void note_launcher(struct gp_workers *workers, const struct gp_candidate *candidate)
{
	struct gp_followed_task *const task = candidate->lineage.task;
	const struct gp_process *const launcher = gp_candidate_launcher(candidate);
	struct gp_rank sibling = candidate->rank;

	if (!launcher || gp_same_process(launcher->id, task->launcher) ||
	    gp_rank_may_be_the_tasks(&task->report, candidate->rank))
		return;
	task->launcher = launcher->id;
	place_launcher_as_first(workers, candidate);
	sibling.number = task->report.inherited.launcher ? task->report.inherited.number
							 : task->report.local_id;
	workers->may_have_missed |= gp_rank_may_be_the_tasks(&task->report, sibling);
}

/* The mask is read after the program, or that of a numactl could pass for its program's. */
static void place_worker(struct gp_workers *workers, const struct gp_candidate *candidate)
{
	const struct gp_followed_task *const task = candidate->lineage.task;
	const struct gp_process *const process = candidate->lineage.members;
	struct gp_placed_worker placed = {.id = process->id,
					  .started = process[candidate->launcher - 1].id};
	struct gp_task place;

	if (!gp_process_mask(process, &placed.earlier_mask) ||
	    !is_nobodys_choice(workers, candidate, &placed.earlier_mask) ||
	    !plan(workers, candidate, candidate->rank.number, &place) ||
	    !move_family(workers->tasks.root, process, &placed.earlier_mask, &place.cpus))
		return;
	placed.may_launch = gp_mask_count(place.gpus) > 1 ||
			    gp_rank_copies_local_id(&task->report, candidate->rank);
	record(workers, task, candidate->rank.number, &place, placed);
	advise_on_map(candidate);
	note_launcher(workers, candidate);
}

void gp_workers_examine(struct gp_workers *workers, pid_t pid)
{
	struct gp_candidate candidate;

	if (!gp_candidate_open(workers->node, &workers->tasks, pid, &candidate))
		return;
	place_worker(workers, &candidate);
	gp_candidate_close(&candidate);
}

void gp_workers_settle(struct gp_workers *workers)
{
	const struct gp_root *const root = workers->tasks.root;
	const size_t count = MIN(workers->placed.added - workers->settled, GP_REMEMBERED_WORKERS);
	struct gp_process process;

	workers->settled = workers->placed.added;
	for (size_t age = 0; age < count; age++) {
		const struct gp_placed_worker *const placed =
			gp_placed_latest(&workers->placed, age);

		if (gp_process_open(root, placed->id.pid, &process) &&
		    gp_same_process(process.id, placed->id) &&
		    gp_process_has_mask(&process, &placed->mask) &&
		    !CPU_EQUAL(&placed->mask, &placed->earlier_mask)) {
			gp_process_move(&process, &placed->earlier_mask, &placed->mask);
			move_children(root, &process, &placed->earlier_mask, &placed->mask, 0);
		}
		gp_process_close(&process);
	}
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
