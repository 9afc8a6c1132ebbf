#include "job_submit/pod_rules.h"

#include <sys/param.h>

void gp_refuse(struct gp_verdict *verdict, unsigned rule, enum gp_refusal refusal)
{
	verdict->refusal = refusal;
	verdict->rules = GP_RULE(rule);
	verdict->notes = 0;
	verdict->changes = (struct gp_changes){0};
}

static void fix_node_count(struct gp_verdict *verdict)
{
	verdict->changes.min_nodes = (uint32_t)MIN(verdict->fit.nodes, NO_VAL - 1);
	verdict->changes.max_nodes = verdict->changes.min_nodes;
}

void gp_keep_whole(const struct gp_request *request, struct gp_verdict *verdict)
{
	verdict->rules |= GP_RULE(4);
	if (verdict->fit.fill != GP_FILL_IF_PINNED)
		return;
	verdict->changes.all_gpus = true;
	if (request->total_gpus)
		fix_node_count(verdict);
	if (request->gpus.per_task && request->tasks_per_node)
		verdict->changes.tasks_per_node =
			verdict->pod->gpus_per_node / request->gpus.per_task;
}

/* R5. Returns whether the job now has whole nodes. */
static bool judge_partial(const struct gp_request *request, struct gp_verdict *verdict)
{
	const struct gp_pod *const pod = verdict->pod;

	verdict->rules |= GP_RULE(5);
	switch (pod->partial_nodes) {
	case GP_PARTIAL_REJECT:
		gp_refuse(verdict, 5, GP_REFUSED_PARTIAL);
		return false;
	case GP_PARTIAL_WARN:
		verdict->notes |= gp_bit(GP_NOTE_PARTIAL);
		return false;
	case GP_PARTIAL_COMPLETE:
		break;
	}
	verdict->notes |= gp_bit(GP_NOTE_COMPLETED);
	verdict->changes.all_gpus = true;
	verdict->changes.drop_gpu_counts = true;
	verdict->changes.cpus_per_gpu = gp_fit_lowered_cpus_per_gpu(request, pod);
	verdict->changes.memory_per_gpu = gp_fit_lowered_memory_per_gpu(request, pod);
	if (request->total_gpus)
		fix_node_count(verdict);
	return true;
}

bool gp_may_spill(const struct gp_request *request)
{
	const uint32_t tasks = MAX(request->tasks, request->cpus / request->cpus_per_task);

	return tasks > request->min_nodes || request->total_gpus > request->min_nodes;
}

/* Some releases give these more nodes than they need, or else none. */
static bool is_miscounted_by_slurm(const struct gp_request *request)
{
	return request->tasks_per_gpu || (request->gpus.other_gres && request->cpus_per_gpu) ||
	       (request->overcommit && request->tasks > 1 && request->gpus.per_task);
}

/* gpupod.conf does not give a node's sockets and cores, on which these limits depend. */
static bool may_outgrow_a_node(const struct gp_request *request, const struct gp_pod *pod)
{
	if (request->tasks_per_socket && request->tasks > request->tasks_per_socket)
		return true;
	if (request->gpus.per_socket && request->total_gpus > request->gpus_per_node)
		return true;
	if (gp_request_rounds_up(request, request->cpus_per_task) &&
	    request->tasks > gp_fit_usable_cpus(request, pod) / (request->cpus_per_task + 1))
		return true;
	return request->limits_threads && request->tasks > gp_fit_tasks_per_node(request, pod) / 2;
}

void gp_keep_to_one_node(const struct gp_request *request, struct gp_verdict *verdict, bool bound)
{
	verdict->rules |= bound ? 0 : GP_RULE(2);
	if (request->max_nodes)
		return;

	const bool may_outgrow = may_outgrow_a_node(request, verdict->pod);
	const bool steered = !bound && (request->constraint.text.length ||
					request->prefer.text.length || request->reservation);
	if (may_outgrow && bound && verdict->fit.fill == GP_FILL_WHOLE)
		return;
	verdict->rules |= GP_RULE(6);
	verdict->changes.max_nodes = 1;
	if (may_outgrow || is_miscounted_by_slurm(request) || (steered && gp_may_spill(request)))
		verdict->notes |= gp_bit(GP_NOTE_HELD);
}

/* R9 */
static void give_all_cores(const struct gp_request *request, struct gp_verdict *verdict)
{
	struct gp_request asked = *request;

	if (!verdict->pod->exclusive || request->sharing != GP_SHARING_UNSET)
		return;
	verdict->rules |= GP_RULE(9);
	verdict->notes |= gp_bit(GP_NOTE_EXCLUSIVE);
	verdict->changes.exclusive = true;
	if (verdict->changes.cpus_per_gpu)
		asked.cpus_per_gpu = verdict->changes.cpus_per_gpu;
	if (verdict->changes.tasks_per_node)
		asked.tasks_per_node = verdict->changes.tasks_per_node;

	const uint64_t cpus = gp_fit_cpus_per_node(&asked, verdict->pod, verdict->fit.nodes);
	verdict->changes.memory_per_node = request->memory_per_cpu * MIN(cpus, INT32_MAX);
}

void gp_keep_odd_tasks(const struct gp_request *request, struct gp_verdict *verdict)
{
	struct gp_changes *const changes = &verdict->changes;
	const uint64_t cpus =
		changes->cpus_per_task ? changes->cpus_per_task : request->cpus_per_task;

	if (!gp_request_rounds_up(request, cpus))
		return;
	/* Tasks that fill the node only by sharing cores must go on sharing them. */
	changes->task_per_core =
		!verdict->pod || howmany(request->tasks, verdict->fit.nodes) * (cpus + 1) <=
					 verdict->pod->cpus_per_node;
}

static bool shares_evenly(uint64_t tasks, uint64_t gpus)
{
	return tasks == 0 || gpus % tasks == 0 || tasks % gpus == 0;
}

void gp_check_task_layout(const struct gp_request *request, struct gp_verdict *verdict)
{
	const uint64_t gpus = verdict->pod->gpus_per_node;
	const uint64_t nodes = MAX(verdict->fit.nodes, 1);
	const bool ranged = request->max_nodes > nodes && !verdict->changes.max_nodes;
	uint64_t fewest = request->tasks / nodes;
	uint64_t most = howmany(request->tasks, nodes);

	if (ranged)
		fewest = most = request->tasks_per_node;
	if (shares_evenly(fewest, gpus) && shares_evenly(most, gpus))
		return;
	verdict->rules |= GP_RULE(11);
	verdict->notes |= gp_bit(GP_NOTE_UNEVEN_TASKS);
}

/* The tasks on each whole node, or 0 if Slurm is free to choose. */
static uint32_t tasks_on_each_node(const struct gp_request *request,
				   const struct gp_verdict *verdict)
{
	if (request->gpus.per_task && !verdict->changes.drop_gpu_counts)
		return verdict->pod->gpus_per_node / request->gpus.per_task;
	if (verdict->changes.tasks_per_node)
		return verdict->changes.tasks_per_node;
	if (request->tasks_per_node)
		return request->tasks_per_node;
	return request->tasks == verdict->fit.nodes ? 1 : 0;
}

/* Slurm 24.11 finds no node for a job with a second GRES, CPUs per GPU and tasks per node. */
static void count_cpus_by_task(const struct gp_request *request, struct gp_verdict *verdict)
{
	struct gp_changes *const changes = &verdict->changes;
	const uint32_t gpus = verdict->pod->gpus_per_node;
	const uint32_t tasks = tasks_on_each_node(request, verdict);
	const uint64_t each = changes->cpus_per_gpu ? changes->cpus_per_gpu : request->cpus_per_gpu;

	if (!each || !tasks)
		return;

	const uint64_t most = MAX(gp_fit_usable_cpus(request, verdict->pod) / tasks, 1);
	changes->cpus_per_task =
		(uint32_t)MIN(MIN(howmany(each * gpus, tasks), most), NO_VAL16 - 1);
	changes->cpus =
		(uint32_t)MIN(verdict->fit.nodes * tasks * changes->cpus_per_task, NO_VAL - 1);
}

/* A job that is let through with part of each node gets the same part of the NICs. */
static void give_nics(const struct gp_request *request, struct gp_verdict *verdict, bool whole)
{
	const struct gp_pod *const pod = verdict->pod;
	const uint64_t gpus = whole ? pod->gpus_per_node
			      : request->gpus_per_node
				      ? request->gpus_per_node
				      : MAX(request->total_gpus / verdict->fit.nodes, 1);

	/* Slurm holds every GRES to --ntasks-per-gpu: fewer NICs would allow fewer tasks. */
	if (request->tasks_per_gpu && !verdict->changes.drop_gpu_counts &&
	    pod->nics_per_node < pod->gpus_per_node) {
		if (!whole)
			return;
		verdict->changes.tasks_per_node =
			(uint32_t)MIN(gpus * request->tasks_per_gpu, NO_VAL16 - 1);
	}
	verdict->changes.nics = (uint32_t)howmany(pod->nics_per_node * gpus, pod->gpus_per_node);
	verdict->notes |= gp_bit(GP_NOTE_NICS);
	if (whole)
		count_cpus_by_task(request, verdict);
}

/* R3, and the counts that would lead a bound job off its pod. */
static enum gp_refusal misfit(const struct gp_request *request, gp_mask pod, enum gp_fill fill,
			      bool by_feature)
{
	if (by_feature && request->constraint.nodes)
		return GP_REFUSED_COUNTED_FEATURES;
	if (!gp_request_has_gpus(request) && request->sharing != GP_SHARING_EXCLUSIVE)
		return GP_REFUSED_NO_GPUS;
	if (!(request->of_type & pod))
		return GP_REFUSED_OTHER_TYPE;
	if (fill == GP_FILL_OVER)
		return GP_REFUSED_TOO_MANY_GPUS;
	return request->in_any_partition & pod ? GP_ACCEPTED : GP_REFUSED_OTHER_PARTITION;
}

static void fill_in(const struct gp_request *request, struct gp_verdict *verdict)
{
	if (!request->partitions) {
		verdict->rules |= GP_RULE(3);
		verdict->notes |= gp_bit(GP_NOTE_PARTITION);
		verdict->changes.partition = true;
	}
	if (!gp_request_has_gpus(request)) {
		verdict->rules |= GP_RULE(3);
		verdict->notes |= gp_bit(GP_NOTE_GPUS_FILLED_IN);
		verdict->changes.all_gpus = true;
		verdict->fit.fill = GP_FILL_WHOLE;
	}
}

void gp_drop_preference(struct gp_verdict *verdict)
{
	verdict->changes.prefer = GP_PREFER_DROP;
	verdict->notes |= gp_bit(GP_NOTE_PREFER_DROPPED);
}

static void keep_on_pod(const struct gp_request *request, struct gp_verdict *verdict)
{
	const struct gp_constraint *const prefer = &request->prefer;

	verdict->changes.constrain |= request->constraint.overrides_left;
	if (!prefer->text.length ||
	    (prefer->implied & verdict->pod_bit && !prefer->nodes && !prefer->overrides_left))
		return;
	if (prefer->only_ors)
		verdict->changes.prefer = GP_PREFER_WITHIN_POD;
	else
		gp_drop_preference(verdict);
}

void gp_judge_bound(const struct gp_request *request, struct gp_verdict *verdict, bool by_feature)
{
	const gp_mask pod = verdict->pod_bit;
	const enum gp_refusal refusal = misfit(request, pod, verdict->fit.fill, by_feature);

	if (refusal != GP_ACCEPTED) {
		gp_refuse(verdict, 3, refusal);
		return;
	}
	if (by_feature)
		keep_on_pod(request, verdict);
	fill_in(request, verdict);

	bool whole = verdict->fit.fill != GP_FILL_PART;
	if (!verdict->fit.multi_node)
		gp_keep_to_one_node(request, verdict, true);
	else if (whole)
		gp_keep_whole(request, verdict);
	else
		whole = judge_partial(request, verdict);
	if (verdict->refusal != GP_ACCEPTED)
		return;
	if (whole)
		give_all_cores(request, verdict);
	if (whole && verdict->fit.multi_node)
		gp_check_task_layout(request, verdict);
	if (verdict->pod->nic_gres && !(request->with_own_nics & pod) &&
	    (verdict->fit.nodes > 1 || request->heterogeneous ||
	     (request->max_nodes > 1 && verdict->changes.max_nodes != 1)))
		give_nics(request, verdict, whole);
}
