#include "common/health/read/nvml_cache.h"

#include "common/base/clock.h"
#include "common/node/out_of_service.h"
#include "common/os/cache.h"

#define FRESH_S 60

/* How long launches leave NVML alone. A late one may be hung, so it is tried again sooner. */
#define SLOW_REST_S 3600
#define LATE_REST_S 900

struct kept {
	uint64_t asked_s; /* since boot */
	uint64_t rest_s;
	struct gp_nvml_facts facts;
};

/* Every step on a faulty node must be told, whatever the delay. */
static bool has_failure(const struct gp_nvml_facts *facts)
{
	for (const struct gp_nvml_gpu *gpu = facts->gpus; gpu < facts->gpus + GP_MAX_GPUS; gpu++) {
		if (gpu->fault != GP_GPU_NO_FAULT || gp_gpu_awaits_fabric(gpu) ||
		    gpu->fabric == GP_FABRIC_FAILED || gpu->signals[GP_RECOVERY_ACTION].number ||
		    gpu->signals[GP_REMAP_FAILED].number ||
		    gpu->signals[GP_UNCORRECTABLE_ECC].number)
			return true;
	}
	return false;
}

/* With persistence mode on, a delay is likely to pass. */
static unsigned rest_after(const struct gp_nvml_facts *facts)
{
	if (has_failure(facts) || gp_nvml_has_persistence(facts, GP_YES))
		return FRESH_S;
	if (facts->state == GP_NVML_LATE)
		return LATE_REST_S;
	return facts->state == GP_NVML_SLOW ? SLOW_REST_S : FRESH_S;
}

static bool recall(const struct kept *kept, struct gp_nvml_facts *facts)
{
	const uint64_t age_s = gp_uptime_s() - kept->asked_s;

	if (age_s >= kept->rest_s)
		return false;
	if (age_s < FRESH_S)
		*facts = kept->facts;
	else
		*facts = (struct gp_nvml_facts){.state = GP_NVML_RESTING,
						.problem = "NVML is too slow for each launch"};
	return true;
}

void gp_nvml_ask_or_recall(const struct gp_scope *scope, struct gp_nvml_facts *facts)
{
	const struct gp_node *const node = scope->node;
	struct kept kept;
	struct gp_cache_entry entry = {.name = "nvml",
				       .key = node->out_of_service.gpus,
				       .size = sizeof(kept),
				       .max_age_s = SLOW_REST_S};

	for (unsigned i = 0; i < node->machine.gpu_count; i++)
		entry.key = gp_hash(entry.key, &node->machine.gpus[i].pci.address,
				    sizeof(gp_pci_address));

	if (!scope->at_launch || !gp_cache_load(&node->root, &entry, &kept))
		kept = (struct kept){0};
	if (!scope->afresh && recall(&kept, facts))
		return;

	const bool holds_for_all = gp_nvml_ask(scope, facts);
	if (facts->state == GP_NVML_LATE &&
	    (kept.facts.state == GP_NVML_HUNG || gp_nvml_has_persistence(&kept.facts, GP_YES)))
		facts->state = GP_NVML_HUNG;
	kept = (struct kept){gp_uptime_s(), rest_after(facts), *facts};
	facts->waited = true;

	/* A delay is the same for every job, even where the answers are not. */
	const bool delays = facts->state == GP_NVML_SLOW || facts->state == GP_NVML_LATE ||
			    facts->state == GP_NVML_HUNG;
	if (!holds_for_all) {
		memset(kept.facts.gpus, 0, sizeof(kept.facts.gpus));
		kept.facts.unreached = gp_gpus_in_service(node);
	}
	if (holds_for_all || delays)
		gp_cache_store(&node->root, &entry, &kept);
}
