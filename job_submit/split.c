#include "job_submit/split.h"

#include <sys/param.h>

#include "job_submit/outlook.h"
#include "job_submit/room.h"

bool gp_may_span(const struct gp_request *request)
{
	/* A partition that the snapshot lacks may have a MinNodes. */
	const bool unknown = request->reach->names_unknown_place || !request->site->has_snapshot;

	return gp_request_asks_for_several_nodes(request) ||
	       (!request->max_nodes && (unknown || gp_request_may_spill(request)));
}

static bool has_all_its_nodes_listed(const struct gp_request *request)
{
	const struct gp_node_list *const list = &request->reach->required;

	return request->max_nodes && list->count >= request->max_nodes && !list->opaque &&
	       !list->has_unknown;
}

static bool may_get(const struct gp_request *request, size_t index)
{
	const struct gp_kind *const kind = &request->site->kinds.all[index];
	const struct gp_kind_reach *const reach = &request->reach->kinds[index];

	return reach->possible && (reach->listed || !has_all_its_nodes_listed(request)) &&
	       !gp_is_barred(request, kind) && gp_has_gpus_for(request, kind->hardware);
}

static bool is_in_its_partitions(const struct gp_request *request, const struct gp_kind *kind,
				 bool only_shared)
{
	for (size_t i = 0; i < request->partition_count; i++) {
		if (gp_kind_is_in(kind, request->partitions[i]) &&
		    !(only_shared && request->partitions[i]->exclusive))
			return true;
	}
	return request->reach->names_unknown_place;
}

gp_mask gp_pods_in_reach(const struct gp_request *request, gp_mask pods)
{
	const struct gp_kinds *const kinds = &request->site->kinds;
	gp_mask found = 0;

	for (size_t i = 0; i < kinds->count && gp_request_has_gpus(request); i++) {
		if (kinds->all[i].pods & pods & ~found && may_get(request, i) &&
		    is_in_its_partitions(request, &kinds->all[i], false))
			found |= kinds->all[i].pods & pods;
	}
	return found;
}

/* Whether its total leaves no GPU over, even on the largest nodes that it could get. */
static bool total_fills(const struct gp_request *request, const struct gp_hardware *node)
{
	const struct gp_kinds *const kinds = &request->site->kinds;

	if (request->gpus.per_task || request->gpus.per_node || request->gpus.per_socket ||
	    request->tasks_per_gpu ||
	    request->gpus.per_job != (uint64_t)request->max_nodes * node->gpus)
		return false;
	for (size_t i = 0; i < kinds->count; i++) {
		if (kinds->all[i].hardware->gpus > node->gpus && may_get(request, i) &&
		    is_in_its_partitions(request, &kinds->all[i], false))
			return false;
	}
	return true;
}

static bool asks_for_all_gpus(const struct gp_request *request, const struct gp_hardware *node)
{
	return !request->gpus.mixed_types &&
	       (request->gpus.per_node == node->gpus || total_fills(request, node));
}

struct gp_exclusion gp_nodes_at_risk(const struct gp_request *request, gp_mask pods)
{
	const struct gp_kinds *const kinds = &request->site->kinds;
	const bool exclusive_takes_gpus = !request->site->snapshot->explicit_gpus;
	struct gp_exclusion risk = {0};

	if (!gp_request_has_gpus(request) || !gp_may_span(request) ||
	    (request->sharing == GP_SHARING_EXCLUSIVE && exclusive_takes_gpus))
		return risk;
	for (size_t i = 0; i < kinds->count; i++) {
		const struct gp_kind *const kind = &kinds->all[i];

		if (!(kind->pods & pods) || !may_get(request, i) ||
		    !is_in_its_partitions(request, kind, exclusive_takes_gpus) ||
		    asks_for_all_gpus(request, kind->hardware) || kind->hardware->gpus == 1)
			continue;
		risk.regular |= kind->pods & pods & ~kind->odd_in;
		risk.odd |= kind->odd_in & pods;
	}
	return risk;
}
