/* What changed on a step's rails and GPUs while it ran, and which of that are faults. */
#ifndef GPUPOD_WATCH_CHANGES_H
#define GPUPOD_WATCH_CHANGES_H

#include "common/health/findings.h"
#include "common/health/read/nvml.h"
#include "common/watch/sample.h"

struct gp_gpu_rises {
	uint64_t uncorrectable_ecc;
	uint64_t slowed_ms[GP_SLOWDOWN_CAUSES];
};

/* Starts as {0} but for its times. */
struct gp_changes {
	uint64_t start_ms; /* by gp_now_ms() */
	uint64_t span_ms;
	bool knows_links;
	struct gp_sample_of_links links; /* their rises */
	struct gp_gpu_rises gpus[GP_MAX_GPUS];
	struct gp_findings findings; /* each has the id of the check that would find it */
};

/* These are pure functions. The first takes `links` for rises, and adds to `findings`. */
void gp_changes_judge_links(const struct gp_scope *scope, struct gp_changes *changes);

/* Fills `gpus` too. Both sets of facts hold the launcher's readings. */
void gp_changes_judge_gpus(const struct gp_scope *scope, const struct gp_facts *then,
			   const struct gp_facts *now, struct gp_changes *changes);

#endif
