#include "job_submit/advice.h"

#include <string.h>
#include <sys/param.h>

#define LONGEST_ECHO 256

struct shape {
	uint64_t nodes;
	uint64_t gpus_per_node;
	const char *type; /* NULL: any */
};

/* The CPUs that tasks can count on if a core has two threads, which gpupod.conf does not say. */
static uint32_t sure_cpus(const struct gp_request *request, const struct gp_pod *pod)
{
	const uint32_t usable = gp_fit_usable_cpus(request, pod);

	return MAX(request->limits_threads ? usable / 2 : usable - usable % 2, 1);
}

static struct shape nearest_shape(const struct gp_request *request,
				  const struct gp_verdict *verdict)
{
	const struct gp_pod *const pod = verdict->pod;
	const uint64_t per_node = MIN(request->gpus_per_node, UINT32_MAX);
	const uint64_t gpus = MAX(per_node * request->min_nodes, request->total_gpus);
	const uint64_t tasks_per_node = MAX(sure_cpus(request, pod) / request->cpus_per_task, 1);
	const uint64_t for_memory =
		request->memory_per_cpu ? howmany(request->tasks, tasks_per_node) : 1;
	const uint64_t nodes =
		MAX(MAX(verdict->fit.nodes, for_memory), howmany(gpus, pod->gpus_per_node));
	struct shape shape = {
		.nodes = MIN(nodes, verdict->nodes_in_pod),
		.gpus_per_node = pod->gpus_per_node,
		/* Slurm refuses a job that has both typed and untyped counts. */
		.type = request->gpus.type.length ? pod->gpu_type : NULL,
	};

	if (nodes == 1 && !verdict->fit.multi_node)
		shape.gpus_per_node = MAX(gpus, 1);
	return shape;
}

static void add_partition(const struct gp_request *request, const struct gp_pod *pod,
			  struct gp_text *text)
{
	struct gp_span chosen = {0};
	struct gp_span partition;

	for (const char *rest = pod->partitions; gp_list_next(&rest, &partition);) {
		if (gp_list_holds(request->partitions, partition)) {
			chosen = partition;
			break;
		}
		chosen = chosen.start ? chosen : partition;
	}
	gp_text_put(text, "-p ");
	gp_text_append(text, chosen.start, chosen.length);
}

static bool is_safe_to_quote(struct gp_span text)
{
	for (size_t i = 0; i < text.length; i++) {
		if (text.start[i] <= ' ' || text.start[i] > '~' || text.start[i] == '\'')
			return false;
	}
	return text.length <= LONGEST_ECHO;
}

/*
 * A second -C replaces the first, so the user's own features are carried along. The pod may lack
 * them, though, and a refusal's options must work: there, only a constraint that binds is kept.
 */
static void add_constraint(const struct gp_request *request, const struct gp_verdict *verdict,
			   struct gp_text *text)
{
	const struct gp_constraint *const own = &request->constraint;
	const struct gp_span stem = gp_constraint_stem(own);
	const char *const feature = verdict->pod->name;
	const bool binds = own->implied & verdict->pod_bit;

	if (!stem.length || gp_span_equals(stem, feature) || own->nodes ||
	    !is_safe_to_quote(stem) || (own->named & ~verdict->pod_bit) ||
	    (!binds && verdict->refusal != GP_ACCEPTED)) {
		gp_text_put(text, " -C ");
		gp_text_put(text, feature);
	} else if (binds) {
		gp_text_add(text, " -C '%.*s'", GP_SPAN(stem));
	} else if (own->only_ands) {
		gp_text_add(text, " -C '%s&%.*s'", feature, GP_SPAN(stem));
	} else {
		gp_text_add(text, " -C '%.*s&%s'", GP_SPAN(stem), feature);
	}
}

static void add_option(struct gp_text *text, const char *option, const char *type, uint64_t value)
{
	gp_text_put(text, option);
	if (type) {
		gp_text_put(text, type);
		gp_text_put(text, ":");
	}
	gp_text_put_number(text, value);
}

static uint64_t cpus_on_a_node(const struct gp_request *request, const struct gp_pod *pod,
			       const struct shape *shape)
{
	const uint32_t lowered = gp_fit_lowered_cpus_per_gpu(request, pod);
	const uint32_t per_gpu = lowered ? lowered : request->cpus_per_gpu;

	return per_gpu ? per_gpu * shape->gpus_per_node : pod->cpus_per_node;
}

/* Returns the most tasks that a node then has, or 0 if the job gives no number. */
static uint64_t add_tasks(const struct gp_request *request, const struct gp_pod *pod,
			  const struct shape *shape, struct gp_text *text)
{
	uint64_t per_node = request->tasks_per_node;
	uint64_t tasks = request->tasks;

	if (request->gpus.per_task) {
		const uint64_t each =
			shape->gpus_per_node % request->gpus.per_task ? 1 : request->gpus.per_task;

		add_option(text, " --gpus-per-task=", shape->type, each);
		per_node = shape->gpus_per_node / each;
	} else if (request->tasks_per_gpu) {
		per_node = shape->gpus_per_node * request->tasks_per_gpu;
	}
	if (!per_node && !tasks)
		return 0;

	tasks = per_node ? per_node * shape->nodes : MAX(tasks, shape->nodes);
	if (!request->overcommit)
		tasks = MIN(tasks, shape->nodes * cpus_on_a_node(request, pod, shape));
	add_option(text, " --ntasks=", NULL, tasks);
	if (per_node && !request->tasks_per_gpu)
		add_option(text, " --ntasks-per-node=", NULL, tasks / shape->nodes);
	return howmany(tasks, shape->nodes);
}

/* More GPUs on a node bring more of what was asked for each, which must still fit. */
static void add_lowered_shares(const struct gp_request *request, const struct gp_pod *pod,
			       struct gp_text *text)
{
	const uint32_t cpus_per_gpu = gp_fit_lowered_cpus_per_gpu(request, pod);
	const uint32_t memory_per_gpu = gp_fit_lowered_memory_per_gpu(request, pod);

	if (cpus_per_gpu)
		add_option(text, " --cpus-per-gpu=", NULL, cpus_per_gpu);
	if (memory_per_gpu)
		add_option(text, " --mem-per-gpu=", NULL, memory_per_gpu);
}

static void add_cpus_per_task(const struct gp_request *request, const struct gp_pod *pod,
			      uint64_t tasks_per_node, struct gp_text *text)
{
	uint64_t cpus = request->cpus_per_task;

	if (!tasks_per_node || request->cpus_per_gpu || request->overcommit)
		return;
	/* With GPUs per task, Slurm finds no node unless the tasks add up to --mincpus. */
	if (request->gpus.per_task)
		cpus = MAX(cpus, howmany(request->cpus_per_node, tasks_per_node));

	const uint64_t most = MAX(sure_cpus(request, pod) / tasks_per_node, 1);
	/* With the node full, Slurm may find no room for tasks that share a core. */
	cpus = MIN(cpus, most > 1 ? most - most % 2 : 1);
	if (cpus != request->cpus_per_task)
		add_option(text, " --cpus-per-task=", NULL, cpus);
}

void gp_advise(const struct gp_request *request, const struct gp_verdict *verdict,
	       struct gp_text *text)
{
	const struct gp_pod *const pod = verdict->pod;
	const struct shape shape = nearest_shape(request, verdict);

	add_partition(request, pod, text);
	add_constraint(request, verdict, text);
	add_option(text, " -N", NULL, shape.nodes);
	add_option(text,
		   request->gpus.per_node_option ? " --gpus-per-node=" : " --gres=gpu:", shape.type,
		   shape.gpus_per_node);
	if (request->gpus.per_job)
		add_option(text, " --gpus=", shape.type, shape.nodes * shape.gpus_per_node);
	add_cpus_per_task(request, pod, add_tasks(request, pod, &shape, text), text);
	add_lowered_shares(request, pod, text);
}
