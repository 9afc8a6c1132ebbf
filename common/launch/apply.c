#include "common/launch/apply.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* MPOL_PREFERRED_MANY, which older headers lack. */
#define PREFER_SEVERAL 5

static void say(const struct gp_application *application, const char *line)
{
	application->say(application->editor->context, line);
}

static bool bind_cpus(const struct gp_task *task, struct gpupod_error *error)
{
	return sched_setaffinity(0, sizeof(task->cpus), &task->cpus) == 0 ||
	       gp_fail(error, "the CPU mask stays as it was: %s", strerror(errno));
}

/* A preference, not a binding, so that a full NUMA node spills instead of killing the task. */
static bool prefer_memory(const struct gp_machine *machine, const struct gp_task *task,
			  struct gpupod_error *error)
{
	cpu_set_t nodes;

	gp_machine_numa_nodes(machine, task->memory, &nodes);
	if (syscall(SYS_set_mempolicy, CPU_COUNT(&nodes) > 1 ? PREFER_SEVERAL : MPOL_PREFERRED,
		    &nodes, CPU_SETSIZE) == 0)
		return true;
	return gp_fail(error, "memory does not prefer NUMA node %u: %s",
		       machine->domains[gp_mask_first(task->memory)].numa,
		       errno != EINVAL ? strerror(errno)
		       : CPU_COUNT(&nodes) > 1
			       ? "it is outside cpuset.mems, or the kernel is before 5.15"
			       : "it has no memory, or is outside cpuset.mems");
}

/* Adds to `bound` what it did. */
static void bind_task(const struct gp_application *application, struct gp_task *task,
		      struct gp_text *bound)
{
	const struct gp_machine *const machine = &application->context->node->machine;
	const bool hands_off = application->options->bind == GP_BIND_NONE || application->keep_cpus;
	struct gpupod_error error;

	if (!hands_off) {
		if (bind_cpus(task, &error))
			gp_text_add(bound, "cpu");
		else
			say(application, error.message);
	}
	sched_getaffinity(0, sizeof(task->cpus), &task->cpus);

	/* Preferring every NUMA node is what the kernel does anyway. */
	if (hands_off || application->keep_memory ||
	    task->memory == gp_mask_below(machine->domain_count))
		return;
	if (prefer_memory(machine, task, &error)) {
		gp_text_separate(bound, ",");
		gp_text_add(bound, "memory");
	} else {
		say(application, error.message);
	}
}

/* This one stays out of GPUPOD_EXPORTED: Slurm sets it afresh for every step. */
static bool narrow_visible(const struct gp_application *application, const struct gp_task *task)
{
	const struct gp_environment_editor *const editor = application->editor;
	struct gp_text list = {0};

	if (application->options->visible == GP_VISIBLE_ALL || application->visible->sliced)
		return true;
	gp_visible_describe(application->visible, application->options->visible, task->gpus,
			    application->step_gpus, &list);

	const bool good =
		!list.failed && editor->set(editor->context, "CUDA_VISIBLE_DEVICES", list.data);
	gp_text_free(&list);
	return good;
}

void gp_apply(const struct gp_application *application, struct gp_task *task, struct gp_vars *vars)
{
	const struct gp_export_context *const context = application->context;
	struct gp_text text = {0};
	struct gpupod_error error;

	if (context->node->source == GP_NODE_LIVE)
		bind_task(application, task, &text);
	gp_exports_compute(context, task, vars);
	if (text.length > 0)
		gp_vars_set(vars, "GPUPOD_BOUND", text.data, GP_FROM_GPUPOD);
	gp_text_free(&text);
	gp_exports_copy_for_apptainer(context->user, vars);

	if (!gp_export(context->user->environment, vars, application->editor, &error))
		say(application, error.message);
	else if (!narrow_visible(application, task))
		say(application, "cannot set CUDA_VISIBLE_DEVICES");
	if (application->options->verbose) {
		gp_describe_task(context->node, task, &text);
		say(application, gp_text_string(&text));
		gp_text_free(&text);
	}
}
