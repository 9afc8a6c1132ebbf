#include <sys/param.h>

#include "common/health/check.h"
#include "common/health/health.h"
#include "common/watch/changes.h"

#define GPU_HEALTH "gpu-health"

/* The hardware at least halves the clocks. The driver takes small steps, and has more leeway. */
#define LEAST_HARDWARE_MS 100
#define LEAST_SOFTWARE_MS 1000
#define LEAST_SOFTWARE_SHARE 100 /* one part in this many of the step */

static const struct gp_cause too_hot = GP_TOLD(WARN, "have the node's cooling checked");
static const struct gp_cause braked = GP_TOLD(WARN, "have the node's power supplies checked");

static uint64_t rise(uint64_t then, uint64_t now)
{
	return now > then ? now - then : 0;
}

/* The first answers may be from the cache. A slowdown in that time was not the step's. */
static struct gp_gpu_rises find_rises(const struct gp_nvml_gpu *then, const struct gp_nvml_gpu *now,
				      uint64_t age_ms)
{
	struct gp_gpu_rises rises = {0};

	if (then->signals[GP_UNCORRECTABLE_ECC].supported == GP_YES)
		rises.uncorrectable_ecc = rise(then->signals[GP_UNCORRECTABLE_ECC].number,
					       now->signals[GP_UNCORRECTABLE_ECC].number);
	gp_for_each_bit (i, then->timed_slowdowns & now->timed_slowdowns)
		rises.slowed_ms[i] = rise(then->slowed_ms[i] + age_ms, now->slowed_ms[i]);
	return rises;
}

static void judge_slowdowns(const char *gpu, const uint64_t slowed_ms[], uint64_t span_ms,
			    struct gp_findings *findings)
{
	const uint64_t hot_ms = MAX(slowed_ms[GP_SOFTWARE_THERMAL], slowed_ms[GP_HARDWARE_THERMAL]);

	if (slowed_ms[GP_HARDWARE_THERMAL] >= LEAST_HARDWARE_MS ||
	    hot_ms >= MAX(LEAST_SOFTWARE_MS, span_ms / LEAST_SOFTWARE_SHARE))
		gp_found(findings, &too_hot, gpu,
			 "heat slowed the GPU for %.1f s (thermal slowdown)",
			 (double)hot_ms / 1000);
	if (slowed_ms[GP_POWER_BRAKE] >= LEAST_HARDWARE_MS)
		gp_found(findings, &braked, gpu, "the power brake slowed the GPU for %.1f s",
			 (double)slowed_ms[GP_POWER_BRAKE] / 1000);
}

static void judge_by_checks(const struct gp_scope *scope, const struct gp_facts *facts,
			    struct gp_findings *findings)
{
	static const char *const ids[] = {"gpu-count", GPU_HEALTH, "fabric-manager", "nvlink"};

	for (size_t i = 0; i < GP_LENGTH(ids); i++)
		gp_health_judge_one(ids[i], scope, facts, findings);
}

static bool holds(const struct gp_findings *findings, const struct gp_finding *wanted)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct gp_finding *const item = &findings->items[i];

		if (item->cause == wanted->cause && strcmp(item->subject, wanted->subject) == 0 &&
		    strcmp(item->detail, wanted->detail) == 0)
			return true;
	}
	return false;
}

/* Whether the counters have told of the slowdown that the check still sees. */
static bool is_timed(const struct gp_findings *findings, const struct gp_finding *finding)
{
	if (finding->cause->status != GPUPOD_WARN || !finding->cause->told)
		return false;
	for (size_t i = 0; i < findings->count; i++) {
		if (strcmp(findings->items[i].check, finding->check) == 0 &&
		    strcmp(findings->items[i].subject, finding->subject) == 0)
			return true;
	}
	return false;
}

/* NVML may well be slow while the driver clears up after a job. */
static bool is_fault(const struct gp_finding *finding, enum gp_nvml_state state)
{
	if (finding->cause->status == GPUPOD_UNKNOWN)
		return finding->cause->told && state == GP_NVML_HUNG;
	return finding->cause->status == GPUPOD_FAIL ||
	       (finding->cause->status == GPUPOD_WARN && state != GP_NVML_SLOW);
}

static void judge_new_faults(const struct gp_scope *scope, const struct gp_facts *then,
			     const struct gp_facts *now, struct gp_findings *findings)
{
	struct gp_findings before = {0};
	struct gp_findings after = {0};

	judge_by_checks(scope, then, &before);
	judge_by_checks(scope, now, &after);
	for (size_t i = 0; i < after.count && !before.failed; i++) {
		const struct gp_finding *const finding = &after.items[i];

		findings->check = finding->check;
		if (is_fault(finding, gp_nvml_facts(now)->state) && !holds(&before, finding) &&
		    !is_timed(findings, finding))
			gp_found(findings, finding->cause, finding->subject, "%s", finding->detail);
	}
	gp_findings_free(&before);
	gp_findings_free(&after);
}

void gp_changes_judge_gpus(const struct gp_scope *scope, const struct gp_facts *then,
			   const struct gp_facts *now, struct gp_changes *changes)
{
	const struct gp_nvml_facts *const first = gp_nvml_facts(then);
	const uint64_t age_ms = rise(first->asked_ms, changes->start_ms);

	changes->findings.check = GPU_HEALTH;
	gp_for_each_bit (i, scope->gpus) {
		changes->gpus[i] =
			find_rises(&first->gpus[i], &gp_nvml_facts(now)->gpus[i], age_ms);
		if (!gp_health_is_skipped(scope, GPU_HEALTH))
			judge_slowdowns(gp_gpu_subject(scope, i).text, changes->gpus[i].slowed_ms,
					changes->span_ms, &changes->findings);
	}
	judge_new_faults(scope, then, now, &changes->findings);
}
