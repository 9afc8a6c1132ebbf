#include "job_submit/decide.h"

#include "job_submit/bound.h"
#include "job_submit/split.h"
#include "job_submit/unbound.h"

/* Several pods may share the partitions that are dedicated to them; then it must be clear which. */
static gp_mask bound_by_partition(const struct gp_request *request, gp_mask pods)
{
	gp_mask in_each = request->names_partition && request->partition_count ? pods : 0;
	gp_mask in_any = 0;

	for (size_t i = 0; i < request->partition_count; i++) {
		const struct gp_partition_access *const access =
			&request->site->partitions[request->partitions[i]->index];

		in_each &= access->dedicated_to;
		in_any |= access->pods;
	}
	if (!in_each || in_each != in_any)
		return 0;

	const gp_mask in_reach = gp_pods_in_reach(request, pods);
	return gp_mask_count(in_reach) > 1 ? 0 : in_reach ? in_reach : in_each;
}

const struct gp_pod *gp_bound_pod(const struct gp_request *request, gp_mask pods)
{
	const gp_mask by_feature = request->constraint.implied & pods;
	const gp_mask bound = by_feature ? by_feature : bound_by_partition(request, pods);

	gp_for_each_bit (index, bound) {
		if (request->site->pods[index].hardware)
			return &request->site->pods[index];
	}
	return NULL;
}

static enum gp_refusal find_malformed(const struct gp_request *request, gp_mask pods)
{
	const gp_mask named = (request->constraint.named | request->prefer.named) & pods;

	if (request->gpus.malformed.fault) {
		gp_mask near = named;

		for (size_t i = 0; i < request->partition_count; i++)
			near |= request->site->partitions[request->partitions[i]->index].pods &
				pods;
		if (near)
			return GP_REFUSED_BAD_GRES;
	}
	if (!(request->constraint.fault || request->prefer.fault) ||
	    !(named || gp_pods_in_reach(request, pods)))
		return GP_ACCEPTED;
	return request->constraint.fault ? GP_REFUSED_BAD_CONSTRAINT : GP_REFUSED_BAD_PREFERENCE;
}

static struct gp_verdict judge(const struct gp_request *request, gp_mask pods)
{
	const struct gp_pod *const pod = gp_bound_pod(request, pods);

	if (pod)
		return gp_judge_bound(request, pods, pod,
				      request->constraint.implied & pod->bit
					      ? GP_BOUND_BY_FEATURE
					      : GP_BOUND_BY_PARTITION);
	if (gp_request_has_gpus(request))
		return gp_judge_unbound(request, pods);
	return (struct gp_verdict){.rules = gp_bit(GP_RULE_OUTSIDE_PODS)};
}

/*
 * A job that seems to fit nowhere may still run, as Slurm does not hold it to all that it asks for.
 * So it is judged by its GPUs, and the rest is left to Slurm.
 */
static void reconsider(const struct gp_request *request, gp_mask pods, struct gp_verdict *verdict)
{
	struct gp_request plain = *request;

	plain.by_gpus_alone = true;
	if (gp_outlook(request) != GP_RUNS_NEVER)
		return;

	const struct gp_verdict other = judge(&plain, pods);
	if (other.outlook != GP_RUNS_NEVER)
		*verdict = other;
}

struct gp_verdict gp_decide(const struct gp_request *request, gp_mask pods)
{
	const enum gp_refusal malformed = find_malformed(request, pods);
	struct gp_verdict verdict = {0};

	if (malformed != GP_ACCEPTED) {
		gp_refuse(&verdict, malformed);
		verdict.detail = malformed == GP_REFUSED_BAD_GRES ? request->gpus.malformed.fault
				 : request->constraint.fault      ? request->constraint.fault
								  : request->prefer.fault;
		return verdict;
	}
	verdict = judge(request, pods);
	if (verdict.pod && verdict.outlook == GP_RUNS_NEVER)
		reconsider(request, pods, &verdict);
	verdict.changes.trim = verdict.refusal == GP_ACCEPTED &&
			       (request->constraint.padded || request->prefer.padded);
	return verdict;
}

struct gp_verdict gp_decide_unplaced(const struct gp_request *request, gp_mask pods)
{
	if (request->site->has_snapshot)
		return (struct gp_verdict){.changes.excluded = gp_nodes_at_risk(request, pods)};
	if (gp_request_asks_for_several_nodes(request) || gp_request_may_spill(request))
		return (struct gp_verdict){.refusal = GP_REFUSED_FOR_NOW};
	return (struct gp_verdict){.rules = gp_bit(GP_RULE_HOLD_TO_ONE_NODE),
				   .changes = {.min_nodes = 1, .max_nodes = 1}};
}
