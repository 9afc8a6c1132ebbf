/* From a step's description to its plan. */
#include <stdlib.h>
#include <sys/param.h>

#include "common/launch/handles.h"
#include "common/launch/profile_variables.h"
#include "common/launch/svg.h"

/* Where some tasks' GPUs are unknown, each of the others gets all the cores beside its own. */
static bool plan_each_alone(const struct gp_machine *machine, const struct gp_step *whole,
			    struct gp_task tasks[], struct gpupod_error *error)
{
	for (unsigned i = 0; i < whole->task_count; i++) {
		struct gp_step alone = {.task_count = 1, .gpus = whole->task_gpus[i]};

		if (alone.gpus & ~whole->gpus)
			return gp_fail(error,
				       "task %u is bound to a GPU that the step does not hold", i);
		gp_machine_cpus(machine, gp_machine_domains_near(machine, alone.gpus), &alone.cpus);
		CPU_AND(&alone.cpus, &alone.cpus, &whole->cpus);
		if (CPU_COUNT(&alone.cpus) == 0 || whole->bind == GP_BIND_NONE)
			alone.cpus = whole->cpus;
		if (alone.gpus && !gp_plan(machine, &alone, &tasks[i], error))
			return false;
	}
	return true;
}

static bool binds_every_task(const struct gpupod_step *step)
{
	for (unsigned i = 0; i < step->bound_tasks; i++) {
		if (!step->task_gpus[i])
			return false;
	}
	return true;
}

/* The GPU behind a device number. CUDA_VISIBLE_DEVICES may put them in any order. */
static gp_mask device(const struct gpupod_step *step, unsigned number)
{
	const struct gp_visible_gpus *const visible = &step->visible;

	return gp_bit(visible->count > 0 && visible->gpus == step->gpus
			      ? visible->order[number]
			      : gp_mask_nth(step->gpus, number));
}

/* How many of the step's GPUs its tasks will use, from device 0 on; or 0 if nothing says. */
static unsigned count_used_devices(const struct gpupod_step *step)
{
	const unsigned held = gp_mask_count(step->gpus);
	const unsigned asked = MIN(step->counts[GPUPOD_GPUS_ASKED], held);
	const unsigned tasks = step->task_count;

	if (tasks >= held || step->chosen.map == GP_MAP_FIRST)
		return MIN(tasks, held);
	/* A lone task may be a launcher, with a worker for each GPU that it now finds. */
	if (tasks == 1)
		return 0;
	return asked > tasks ? asked / tasks * tasks : asked;
}

static bool plan_by_device(const struct gpupod_step *step, struct gp_step *described,
			   unsigned devices, struct gpupod_error *error)
{
	const unsigned count = described->task_count;
	gp_mask *const gpus = calloc(count, sizeof(*gpus));

	if (!gpus)
		return gp_fail_memory(error);
	described->gpus = 0;
	for (unsigned i = 0; i < devices; i++)
		described->gpus |= device(step, i);
	for (unsigned i = 0; i < count; i++)
		gpus[i] = device(step, gp_map_rank(described->map, i, count, devices));
	described->task_gpus = count >= devices ? gpus : NULL;

	const bool planned = gp_plan(&step->node->machine, described, step->tasks, error);
	free(gpus);
	return planned;
}

static bool plan_tasks(struct gpupod_step *step, struct gpupod_error *error)
{
	const unsigned devices = step->task_gpus ? 0 : count_used_devices(step);
	struct gp_step described = {
		.task_count = step->task_count,
		.gpus = step->gpus,
		.cpus = step->cpus,
		.cpus_per_task = step->counts[GPUPOD_CPUS_PER_TASK],
		.task_gpus = step->task_gpus,
		.bind = step->chosen.bind,
		.map = step->chosen.map,
	};

	if (step->task_count > GP_MAX_TASKS)
		return gp_fail(error, "a node can have from 1 to %d tasks", GP_MAX_TASKS);
	if (step->task_gpus && step->bound_tasks != step->task_count)
		return gp_fail(error, "%u tasks are bound to GPUs, but the step has %u",
			       step->bound_tasks, step->task_count);
	step->tasks = calloc(step->task_count, sizeof(*step->tasks));
	if (!step->tasks)
		return gp_fail_memory(error);
	if (step->task_gpus && !binds_every_task(step))
		return plan_each_alone(&step->node->machine, &described, step->tasks, error);
	if (devices > 0)
		return plan_by_device(step, &described, devices, error);
	return gp_plan(&step->node->machine, &described, step->tasks, error);
}

static void warn(struct gp_text *warning, const struct gpupod_error *cause, const char *effect)
{
	if (!*cause->message)
		return;
	gp_text_separate(warning, "; ");
	gp_text_put(warning, cause->message);
	gp_text_put(warning, effect);
}

static void gather_warnings(struct gpupod_step *step)
{
	const struct gp_node *const node = step->node;

	gp_text_free(&step->warning);
	warn(&step->warning, &node->ports_stalled, ", so tasks get no rails");
	warn(&step->warning, &step->user.unread,
	     ", so tasks get no NCCL_* variable, which might override yours");
	if (gp_profile_serves(&node->profile, step->counts[GPUPOD_JOB_NODES]))
		warn(&step->warning, &node->warning, "");
}

bool gpupod_step_plan(struct gpupod_step *step, struct gpupod_error *error)
{
	free(step->tasks);
	step->tasks = NULL;
	step->task_count = step->counts[GPUPOD_TASKS];
	step->chosen = step->options;
	gather_warnings(step);
	step->planned = gp_options_read(&step->chosen, step->user.environment, error) &&
			(!step->warning.failed || gp_fail_memory(error)) &&
			(step->task_count == 0 || plan_tasks(step, error));
	if (!step->planned)
		step->task_count = 0;
	return step->planned;
}

static bool guesses_gpus(const struct gpupod_step *step)
{
	return step->task_count > 1 && !step->task_gpus && count_used_devices(step) == 0 &&
	       !step->chosen.given[GP_OPTION_MAP] && step->chosen.visible == GP_VISIBLE_ALL;
}

unsigned gpupod_step_shortfall(const struct gpupod_step *step, enum gpupod_shortfall which)
{
	const struct gp_machine *const machine = &step->node->machine;
	const unsigned given = step->counts[GPUPOD_GPUS_ON_NODE];
	unsigned count = 0;

	/* The scheduler counts MIG slices, of which one GPU has several. */
	if (which == GPUPOD_HIDDEN_GPUS)
		return step->visible.count == 0 || step->visible.sliced
			       ? 0
			       : given - MIN(given, gp_mask_count(step->visible.openable));

	if (which == GPUPOD_GUESSED_TASKS)
		return guesses_gpus(step) ? step->task_count : 0;

	const gp_mask held = gp_machine_domains_of(machine, &step->cpus);
	for (unsigned i = 0; i < step->task_count; i++) {
		const struct gp_task *const task = &step->tasks[i];

		if (which == GPUPOD_FAR_TASKS)
			count += task->gpus &&
				 !(gp_machine_domains_near(machine, task->gpus) & held);
		else if (which == GPUPOD_ONE_CORE_TASKS)
			count += task->core_count == 1;
	}
	return count;
}

const char *gpupod_step_warning(const struct gpupod_step *step)
{
	return step->warning.data;
}

char *gpupod_step_draw(const struct gpupod_step *step, struct gpupod_error *error)
{
	struct gp_text svg = {0};

	gp_svg_draw(step->node, step->tasks, step->task_count, &svg);
	if (!svg.failed)
		return svg.data;
	gp_text_free(&svg);
	gp_fail_memory(error);
	return NULL;
}
