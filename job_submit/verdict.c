#include "job_submit/verdict.h"

#include <sys/param.h>

#include "job_submit/pod_rules.h"

struct trial {
	const struct gp_request *request;
	const struct gp_policy *policy;
	struct gp_verdict *verdict;
};

/* Makes pod `index` the one that the verdict speaks of. */
static void consider(const struct trial *trial, unsigned index)
{
	struct gp_verdict *const verdict = trial->verdict;

	verdict->pod = &trial->policy->config.pods[index];
	verdict->pod_bit = gp_bit(index);
	verdict->nodes_in_pod = trial->policy->nodes[index].count;
	verdict->fit = gp_fit(trial->request, verdict->pod);
}

static bool fills_nodes(const struct gp_fit *fit)
{
	return fit->fill == GP_FILL_WHOLE || fit->fill == GP_FILL_IF_PINNED;
}

/* R2 and R6 for a job that is not bound: one pod that can hold it on one node is enough. */
static bool judge_single(const struct trial *trial, gp_mask pods)
{
	const gp_mask listed = pods & trial->request->required.pods;
	const gp_mask candidates = listed ? listed : pods;

	gp_for_each_bit (index, candidates) {
		consider(trial, index);
		if (!trial->verdict->fit.multi_node) {
			gp_keep_to_one_node(trial->request, trial->verdict, false);
			return true;
		}
	}
	return false;
}

/* Whether the job says by itself how many GPUs each of its nodes has. */
static bool is_sized(const struct gp_request *request)
{
	return !request->total_gpus || request->min_nodes == request->max_nodes;
}

/*
 * Whether the job has chosen its nodes. A mere preference is no choice for a total: left unbound,
 * that would be kept off the pod that it fills, or tied to a size that the preferred nodes lack.
 */
static bool chooses_nodes(const struct gp_request *request)
{
	const struct gp_constraint *const prefer = &request->prefer;

	if (request->constraint.text.length || request->reservation || request->required.count ||
	    request->required.opaque)
		return true;
	return prefer->text.length &&
	       (prefer->named || prefer->nodes || is_sized(request) || request->gpus.per_node);
}

/* R7. A job that the pod could not run is not sent there, as other nodes may. */
static bool route(const struct trial *trial, gp_mask pods)
{
	const struct gp_request *const request = trial->request;
	struct gp_verdict *const verdict = trial->verdict;

	if (chooses_nodes(request))
		return false;
	gp_for_each_bit (index, pods) {
		consider(trial, index);

		const uint64_t nodes = verdict->fit.nodes;

		if (!fills_nodes(&verdict->fit) || !gp_fit_has_room(request, verdict->pod, nodes) ||
		    !(gp_request_pods_left(request, trial->policy, nodes) & verdict->pod_bit))
			continue;
		if (verdict->pod->unconstrained == GP_UNCONSTRAINED_REJECT) {
			gp_refuse(verdict, 7, GP_REFUSED_UNCONSTRAINED);
			return true;
		}
		verdict->rules |= GP_RULE(7);
		verdict->notes |= gp_bit(GP_NOTE_ROUTED);
		verdict->changes.constrain = true;
		gp_judge_bound(request, verdict, true);
		return true;
	}
	return false;
}

/*
 * The pods whose nodes a job that is not bound may fill, all of one size. Tying a total to nodes
 * of that size would bar it from smaller ones elsewhere, so that needs a sign that it is meant.
 */
static gp_mask fillable_pods(const struct trial *trial, gp_mask pods)
{
	const struct gp_request *const request = trial->request;
	const gp_mask pointed_at =
		request->constraint.named | request->prefer.named | request->required.pods;
	const struct gp_pod *const all = trial->policy->config.pods;
	gp_mask fillable = 0;

	gp_for_each_bit (index, pods) {
		const struct gp_fit fit = gp_fit(request, &all[index]);
		const bool meant = is_sized(request) || pointed_at & gp_bit(index) ||
				   (fit.nodes == 1 && !request->max_nodes);

		if (fit.fill != GP_FILL_WHOLE && !(fit.fill == GP_FILL_IF_PINNED && meant))
			continue;
		if (!fillable ||
		    all[index].gpus_per_node == all[gp_mask_first(fillable)].gpus_per_node)
			fillable |= gp_bit(index);
	}
	return fillable;
}

/* R8, and whole nodes that R7 leaves to Slurm. */
static void judge_unbound(const struct trial *trial, gp_mask pods)
{
	const struct gp_request *const request = trial->request;
	struct gp_verdict *const verdict = trial->verdict;
	const gp_mask fillable = fillable_pods(trial, pods);
	const gp_mask partial = pods & ~fillable;
	const gp_mask demanded = partial & (request->required.pods | request->constraint.counted);

	if (demanded) {
		consider(trial, gp_mask_first(demanded));
		gp_refuse(verdict, 8, GP_REFUSED_PARTIAL);
		return;
	}
	if (fillable) {
		consider(trial, gp_mask_first(fillable));
		gp_keep_whole(request, verdict);
		gp_check_task_layout(request, verdict);
		if (verdict->changes.max_nodes == 1 && !request->max_nodes && gp_may_spill(request))
			verdict->notes |= gp_bit(GP_NOTE_HELD);
	}
	if (!partial)
		return;
	if (!fillable)
		consider(trial, gp_mask_first(partial));
	verdict->changes.excluded = partial;
	verdict->rules |= GP_RULE(8);
	verdict->notes |= gp_bit(GP_NOTE_KEPT_OFF);
	if (request->prefer.named & partial)
		gp_drop_preference(verdict);
}

/* The pods that the job's partitions, GPUs and exclusions allow. */
static gp_mask open_pods(const struct trial *trial)
{
	const struct gp_request *const request = trial->request;
	const uint64_t least = MAX(request->gpus.per_node, request->gpus.per_task);
	gp_mask pods = request->in_any_partition & request->of_type;

	if (!gp_request_has_gpus(request))
		return 0;
	pods &= gp_request_pods_left(request, trial->policy, 1);
	for (unsigned i = 0; i < trial->policy->config.pod_count; i++) {
		if (least > trial->policy->config.pods[i].gpus_per_node)
			pods &= ~gp_bit(i);
	}
	return pods;
}

/*
 * R1 for a job that lists enough nodes, none of them in a pod. With no maximum Slurm may add to
 * the list, now or after an update of its CPUs, so that way is closed; the user need not hear of
 * it.
 */
static bool stays_on_listed_nodes(const struct trial *trial, gp_mask pods)
{
	const struct gp_request *const request = trial->request;
	const struct gp_node_list *const list = &request->required;
	struct gp_changes *const changes = &trial->verdict->changes;

	/* A counted feature brings nodes of its own. */
	if (request->constraint.nodes || request->prefer.nodes)
		return false;
	if (list->opaque || list->pods & pods ||
	    list->count < MAX(request->min_nodes, request->max_nodes))
		return false;
	if (!request->max_nodes && gp_may_spill(request))
		changes->excluded = pods;
	else if (!request->max_nodes)
		changes->max_nodes = list->count;
	return true;
}

/* Several pods may share the partitions that are dedicated to them; then it must be clear which. */
static gp_mask bound_by_partition(const struct trial *trial, gp_mask open)
{
	const struct gp_request *const request = trial->request;
	gp_mask dedicated = 0;

	gp_for_each_bit (index, request->in_each_partition)
		dedicated |= trial->policy->config.pods[index].dedicated ? gp_bit(index) : 0;
	if (dedicated != request->in_any_partition || gp_mask_count(open) > 1)
		return 0;
	return open ? open : dedicated;
}

static bool refuse_malformed(const struct trial *trial, gp_mask open)
{
	const struct gp_request *const request = trial->request;
	const gp_mask named = request->constraint.named | request->prefer.named;

	if (request->gpus.malformed.fault && (request->in_any_partition || named))
		gp_refuse(trial->verdict, 3, GP_REFUSED_BAD_GRES);
	else if ((request->constraint.fault || request->prefer.fault) && (open || named))
		gp_refuse(trial->verdict, 3, GP_REFUSED_BAD_CONSTRAINT);
	return trial->verdict->refusal != GP_ACCEPTED;
}

struct gp_verdict gp_decide(const struct gp_request *request, const struct gp_policy *policy)
{
	struct gp_verdict verdict = {
		.changes.trim = request->constraint.padded || request->prefer.padded,
	};
	const struct trial trial = {request, policy, &verdict};
	const gp_mask open = open_pods(&trial);

	if (refuse_malformed(&trial, open))
		return verdict;

	const gp_mask by_feature = request->constraint.implied;
	const gp_mask bound = by_feature ? by_feature : bound_by_partition(&trial, open);
	if (bound) {
		consider(&trial, gp_mask_first(bound));
		gp_judge_bound(request, &verdict, by_feature != 0);
	} else if (!open || stays_on_listed_nodes(&trial, open)) {
		verdict.rules = GP_RULE(1);
	} else if (!judge_single(&trial, open) && !route(&trial, open)) {
		judge_unbound(&trial, open);
	}
	if (verdict.refusal == GP_ACCEPTED &&
	    (bound || verdict.changes.max_nodes || verdict.changes.all_gpus))
		gp_keep_odd_tasks(request, &verdict);
	return verdict;
}
