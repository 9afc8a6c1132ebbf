/* One task's part of a plan, and putting the calling process in that place. */
#include <stdlib.h>

#include "common/launch/bind.h"
#include "common/launch/exports.h"
#include "common/launch/handles.h"
#include "common/node/exported.h"

struct caller {
	struct gp_environment_editor editor;
	gpupod_note_fn *note;
};

static void compute_variables(struct gpupod_task *task)
{
	const struct gpupod_step *const step = task->step;
	const struct gp_export_context context = {
		.node = step->node,
		.site = &step->config->keys.env,
		.user = &step->user,
		.job_nodes = step->counts[GPUPOD_JOB_NODES],
		.nvlink_domain = gp_nvlink_domain_name(
			&step->nvlink, task->place.gpus ? task->place.gpus : step->gpus),
	};

	gp_vars_free(&task->vars);
	gp_exports_compute(&context, task->place.gpus ? &task->place : NULL, &task->vars);
}

static bool has_task(const struct gpupod_step *step, unsigned rank, struct gpupod_error *error)
{
	if (!step->planned)
		return gp_fail(error, "the step has no plan");
	if (step->task_count == 0 || (rank < step->task_count && step->tasks[rank].gpus))
		return true;
	return gp_fail(error, "the plan has no task %u", rank);
}

struct gpupod_task *gpupod_task_new(const struct gpupod_step *step, unsigned rank,
				    struct gpupod_error *error)
{
	struct gpupod_task *const task =
		has_task(step, rank, error) ? gp_handle_new(sizeof(*task), error) : NULL;

	if (!task)
		return NULL;
	task->step = step;
	task->rank = rank;
	if (step->task_count > 0)
		task->place = step->tasks[rank];
	compute_variables(task);
	if (!task->vars.failed)
		return task;
	gpupod_task_free(task);
	gp_fail_memory(error);
	return NULL;
}

const char *gpupod_task_get(const struct gpupod_task *task, enum gpupod_resource which)
{
	const struct gp_var *const var =
		task->place.gpus ? gp_vars_find(&task->vars, gp_resource_variable(which)) : NULL;

	return var ? var->value : "";
}

const char *gpupod_task_variable(const struct gpupod_task *task, size_t index, const char **value,
				 const char **origin)
{
	if (index >= task->vars.count)
		return NULL;

	const struct gp_var *const var = &task->vars.items[index];
	if (value)
		*value = var->value;
	if (origin)
		*origin = gp_origin_name(var->origin);
	return var->name;
}

static void tell(const struct caller *caller, const char *line)
{
	if (caller->note)
		caller->note(caller->editor.context, line);
}

/* Whether the thread is then off GPU memory. A policy that someone else gave it stands. */
static bool keep_off_gpu_memory(const struct gpupod_step *step, unsigned flags,
				const struct caller *caller)
{
	const struct gp_machine *const machine = &step->node->machine;
	struct gpupod_error error;

	if (step->chosen.bind == GP_BIND_NONE || flags & GPUPOD_KEEP_MEMORY ||
	    gp_has_other_memory_policy(machine))
		return false;
	if (gp_bind_host_memory(machine, &error))
		return true;
	tell(caller, error.message);
	return false;
}

static bool prefer_memory(const struct gpupod_task *task, unsigned flags,
			  const struct caller *caller)
{
	const struct gp_machine *const machine = &task->step->node->machine;
	struct gpupod_error error;

	/* Preferring every NUMA node is what the kernel does anyway. */
	if (task->step->chosen.bind == GP_BIND_NONE ||
	    flags & (GPUPOD_KEEP_CPUS | GPUPOD_KEEP_MEMORY) ||
	    task->place.memory == gp_mask_below(machine->domain_count))
		return false;
	if (gp_prefer_memory(machine, &task->place, &error))
		return true;
	tell(caller, error.message);
	return false;
}

/* The variables then give the mask that the task really has. */
static void bind_task(struct gpupod_task *task, unsigned flags, const struct caller *caller)
{
	const bool binds = task->step->chosen.bind != GP_BIND_NONE && !(flags & GPUPOD_KEEP_CPUS);
	const cpu_set_t planned = task->place.cpus;
	struct gpupod_error error;

	const bool has_cpus = binds && gp_bind_cpus(&task->place, &error);
	if (binds && !has_cpus)
		tell(caller, error.message);

	const bool has_memory = task->step->node->shows_gpu_memory
					? keep_off_gpu_memory(task->step, flags, caller)
					: prefer_memory(task, flags, caller);

	sched_getaffinity(0, sizeof(task->place.cpus), &task->place.cpus);
	if (!CPU_EQUAL(&planned, &task->place.cpus))
		compute_variables(task);
	if (has_cpus || has_memory)
		gp_vars_set(&task->vars, "GPUPOD_BOUND",
			    !has_memory ? "cpu"
			    : has_cpus  ? "cpu,memory"
					: "memory",
			    GP_FROM_GPUPOD);
}

/* This one stays out of GPUPOD_EXPORTED: Slurm sets it afresh for every step. */
static void narrow_visible(const struct gpupod_task *task, const struct caller *caller)
{
	const struct gpupod_step *const step = task->step;
	struct gp_text list = {0};

	if (step->chosen.visible == GP_VISIBLE_ALL || step->visible.sliced)
		return;
	gp_visible_describe(&step->visible, step->chosen.visible, task->place.gpus, step->gpus,
			    &list);
	if (list.failed ||
	    !caller->editor.set(caller->editor.context, "CUDA_VISIBLE_DEVICES", list.data))
		tell(caller, "cannot set CUDA_VISIBLE_DEVICES");
	gp_text_free(&list);
}

void gpupod_task_apply(struct gpupod_task *task, unsigned flags, gpupod_setenv_fn *set,
		       gpupod_note_fn *note, void *context)
{
	const struct gpupod_step *const step = task->step;
	const struct caller caller = {{set, context}, note};
	const bool is_placed = task->place.gpus;
	const char *const arguments =
		step->config->arguments
			? step->config->arguments
			: gp_environment_get(step->user.environment, GP_PLUGSTACK_VARIABLE);
	struct gpupod_error error;

	if (is_placed && step->node->source == GP_NODE_LIVE)
		bind_task(task, flags, &caller);
	/* A launcher's workers inherit its memory policy, which the follower could not change. */
	else if (step->node->shows_gpu_memory)
		keep_off_gpu_memory(step, flags, &caller);
	gp_note_gpus(step->watch.notes, step->gpus);
	gp_note_variables(step->watch.notes, task->rank, &task->vars);
	if (arguments)
		gp_vars_set(&task->vars, GP_PLUGSTACK_VARIABLE, arguments, GP_FROM_GPUPOD);
	/* A shell gets no copies for Apptainer: they would beat what it goes on to export. */
	if (is_placed)
		gp_exports_copy_for_apptainer(&step->user, &task->vars);
	if (!gp_export(step->user.environment, &task->vars, &caller.editor, &error))
		tell(&caller, error.message);
	if (is_placed)
		narrow_visible(task, &caller);
	if (is_placed && step->chosen.verbose) {
		struct gp_text line = {0};

		gp_describe_task(step->node, &task->place, &line);
		tell(&caller, gp_text_string(&line));
		gp_text_free(&line);
	}
}

void gpupod_task_free(struct gpupod_task *task)
{
	if (task)
		gp_vars_free(&task->vars);
	free(task);
}

bool gpupod_unset_inherited(char *const environment[], gpupod_setenv_fn *set, void *context,
			    struct gpupod_error *error)
{
	return gp_export(environment, &(struct gp_vars){0},
			 &(struct gp_environment_editor){set, context}, error);
}
