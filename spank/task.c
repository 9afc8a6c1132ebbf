#include "spank/task.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/cpulist.h"
#include "common/launch/apply.h"
#include "spank/cores.h"

/* One task's view of its step. */
struct launch {
	spank_t spank;
	const struct gp_prepared_step *prepared;
	unsigned rank;
	struct gp_visible_gpus visible;
	struct gp_step step;
	bool job_holds_more_cores;
	struct gp_task *tasks;
};

static bool read_cores(spank_t spank, spank_item_t item, cpu_set_t *cores,
		       struct gpupod_error *error)
{
	char *list = NULL;

	spank_get_item(spank, item, &list);
	return gp_cpulist_parse(list ? list : "", cores, error) ||
	       gp_fail(error, "Slurm's list of cores: %s", error->message);
}

static bool find_cpus(struct launch *launch, struct gpupod_error *error)
{
	const struct gp_node *const node = launch->prepared->node;
	struct gp_slurm_cores slurm = {
		.threads_per_core = gp_job_number(launch->spank, "SLURM_THREADS_PER_CORE"),
	};
	uint16_t cpu_count = 0;
	cpu_set_t job_cores;

	if (node->source != GP_NODE_LIVE) {
		gp_machine_cpus(&node->machine, gp_mask_below(GP_MAX_DOMAINS), &launch->step.cpus);
		return true;
	}
	if (!read_cores(launch->spank, S_STEP_ALLOC_CORES, &slurm.cores, error) ||
	    !read_cores(launch->spank, S_JOB_ALLOC_CORES, &job_cores, error))
		return false;
	launch->job_holds_more_cores = CPU_COUNT(&job_cores) > CPU_COUNT(&slurm.cores);
	spank_get_item(launch->spank, S_JOB_NCPUS, &cpu_count);
	slurm.cpu_count = cpu_count;
	gp_slurm_masks_parse(gp_job_variable(launch->spank, "SLURM_CPU_BIND_LIST"), &slurm.masks);
	if (CPU_COUNT(&slurm.masks) == 0)
		sched_getaffinity(0, sizeof(slurm.masks), &slurm.masks);
	if (!gp_slurm_cores_to_cpus(&node->machine, &slurm, &launch->step.cpus, error))
		return false;
	/* Where Slurm counts a whole core as one CPU, so does -c. */
	if (cpu_count > 0 && CPU_COUNT(&launch->step.cpus) > cpu_count)
		launch->step.cpus_per_task *= (unsigned)CPU_COUNT(&launch->step.cpus) / cpu_count;
	return true;
}

/* Where the others' GPUs are unknown, the task plans alone, on all the cores beside its own. */
static void plan_alone(struct launch *launch)
{
	const struct gp_machine *const machine = &launch->prepared->node->machine;
	struct gp_step *const step = &launch->step;
	cpu_set_t local;

	gp_machine_cpus(machine, gp_machine_domains_near(machine, step->gpus), &local);
	CPU_AND(&local, &local, &step->cpus);
	if (CPU_COUNT(&local) > 0)
		step->cpus = local;
	step->task_count = 1;
	launch->rank = 0;
}

static void find_gpus(struct launch *launch)
{
	struct gp_step *const step = &launch->step;
	const bool bound =
		gp_job_variable(launch->spank, "SLURMD_TRES_BIND") ||
		launch->visible.count < gp_job_number(launch->spank, "SLURM_GPUS_ON_NODE");

	step->gpus = launch->visible.gpus;
	if (!bound || step->task_count == 1)
		return;

	const gp_mask *const all = gp_peers_collect(launch->prepared->peers);
	if (!all) {
		plan_alone(launch);
		return;
	}
	/* A binding that gives every task the same GPUs still leaves the choice to the program. */
	for (unsigned i = 0; i < step->task_count; i++) {
		step->gpus |= all[i];
		if (all[i] != all[0])
			step->task_gpus = all;
	}
}

static bool make_plan(struct launch *launch, struct gpupod_error *error)
{
	const struct gp_prepared_step *const prepared = launch->prepared;
	uint32_t cpus_per_task = 0;

	const bool seen = gp_visible_find(prepared->node, &prepared->driver,
					  gp_job_variable(launch->spank, "CUDA_VISIBLE_DEVICES"),
					  &launch->visible, error);
	gp_peers_publish(prepared->peers, launch->rank, seen ? launch->visible.gpus : 0);
	spank_get_item(launch->spank, S_STEP_CPUS_PER_TASK, &cpus_per_task);
	launch->step.cpus_per_task = cpus_per_task;
	if (!seen || !find_cpus(launch, error))
		return false;

	launch->step.task_count = gp_job_local_tasks(launch->spank);
	launch->step.bind = prepared->options.bind;
	launch->step.map = prepared->options.map;
	find_gpus(launch);

	launch->tasks = calloc(launch->step.task_count, sizeof(*launch->tasks));
	if (!launch->tasks)
		return gp_fail_memory(error);
	return gp_plan(&prepared->node->machine, &launch->step, launch->tasks, error);
}

/* One note for the step, where the cores that Slurm chose stand in the way of a good placement. */
static void advise(const struct launch *launch)
{
	const struct gp_machine *const machine = &launch->prepared->node->machine;
	const gp_mask held = gp_machine_domains_of(machine, &launch->step.cpus);
	const unsigned count = launch->step.task_count;
	unsigned far = 0;
	unsigned single = 0;

	for (unsigned i = 0; i < count; i++) {
		far += !(gp_machine_domains_near(machine, launch->tasks[i].gpus) & held);
		single += launch->tasks[i].core_count == 1;
	}
	if (far > 0)
		gp_job_say(launch->spank,
			   "the step holds no core beside the GPU of %u of its %u tasks; %s", far,
			   count,
			   launch->job_holds_more_cores
				   ? "drop -c, --exact and --exclusive from srun, so that it gets "
				     "all the job's cores"
				   : "ask for more cores, or give --exclusive to sbatch or salloc");
	else if (single == count && launch->job_holds_more_cores)
		gp_job_say(launch->spank,
			   "each task has one core, though the job holds more; "
			   "raise srun -c, or drop it to share out all the job's cores");
}

static void say_for_task(void *context, const char *line)
{
	gp_job_say(context, "task %u: %s", gp_job_number(context, "SLURM_PROCID"), line);
}

static void apply_plan(const struct launch *launch, const struct gp_export_context *context,
		       struct gp_vars *vars)
{
	const struct gp_prepared_step *const prepared = launch->prepared;
	const struct gp_environment_editor editor = gp_job_editor(launch->spank);
	const struct gp_application application = {
		.context = context,
		.options = &prepared->options,
		.visible = &launch->visible,
		.step_gpus = launch->step.gpus,
		.keep_cpus = prepared->user_chose_cpus,
		.keep_memory = gp_job_chose_memory(launch->spank),
		.editor = &editor,
		.say = say_for_task,
	};

	if (gp_job_local_rank(launch->spank) == 0 && !application.keep_cpus &&
	    prepared->options.bind != GP_BIND_NONE)
		advise(launch);
	gp_apply(&application, &launch->tasks[launch->rank], vars);
}

static struct gp_step_gpus describe_gpus(const struct launch *launch)
{
	const unsigned tasks = gp_job_local_tasks(launch->spank);
	const unsigned openable = gp_mask_count(launch->visible.openable);

	return (struct gp_step_gpus){
		.held = launch->step.task_count == tasks ? launch->step.gpus : 0,
		.some_hidden = launch->step.gpus && tasks > 1 && !launch->visible.sliced &&
			       openable < gp_job_number(launch->spank, "SLURM_GPUS_ON_NODE"),
	};
}

bool gp_task_start(spank_t spank, const struct gp_prepared_step *prepared,
		   struct gp_step_gpus *gpus, struct gpupod_error *error)
{
	struct launch launch = {
		.spank = spank, .prepared = prepared, .rank = gp_job_local_rank(spank)};
	const struct gp_environment_editor editor = gp_job_editor(spank);
	struct gp_user user = {0};
	struct gp_vars vars = {0};
	const struct gp_export_context context = {
		.node = prepared->node,
		.site = &prepared->config.env,
		.user = &user,
		.job_nodes = gp_job_number(spank, "SLURM_JOB_NUM_NODES"),
	};
	bool good = (prepared->runs_launcher || make_plan(&launch, error)) &&
		    gp_user_read(&user, gp_job_environment(spank), &prepared->node->root, error) &&
		    gp_node_follow_user(prepared->node, &user, error);

	if (good && gp_job_local_rank(spank) == 0 && gp_exports_warning(&context))
		gp_job_say(spank, "%s", gp_exports_warning(&context));
	if (prepared->arguments.data)
		gp_vars_set(&vars, GP_PLUGSTACK_VARIABLE, prepared->arguments.data, GP_FROM_GPUPOD);
	if (good && prepared->runs_launcher) {
		/*
		 * No copies for Apptainer here:
		 * they would beat what the script goes on to export.
		 */
		gp_exports_compute(&context, NULL, &vars);
		good = gp_export(user.environment, &vars, &editor, error);
	} else if (good) {
		apply_plan(&launch, &context, &vars);
	}
	*gpus = describe_gpus(&launch);
	gp_vars_free(&vars);
	gp_user_free(&user);
	free(launch.tasks);
	return good;
}
