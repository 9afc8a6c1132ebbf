/* What the rules make of one request. docs/submission.md explains R1 to R11. */
#ifndef GPUPOD_VERDICT_H
#define GPUPOD_VERDICT_H

#include "job_submit/fit.h"

#define GP_RULE(number) (1U << (number))

enum gp_refusal {
	GP_ACCEPTED,
	GP_REFUSED_BAD_GRES,
	GP_REFUSED_BAD_CONSTRAINT,
	GP_REFUSED_COUNTED_FEATURES, /* a count would lead it off its pod */
	GP_REFUSED_NO_GPUS,
	GP_REFUSED_OTHER_TYPE,
	GP_REFUSED_TOO_MANY_GPUS,
	GP_REFUSED_OTHER_PARTITION,
	GP_REFUSED_PARTIAL,
	GP_REFUSED_UNCONSTRAINED,
};

/* In the order in which they are shown. */
enum gp_note {
	GP_NOTE_ROUTED,
	GP_NOTE_PARTITION,
	GP_NOTE_GPUS_FILLED_IN,
	GP_NOTE_COMPLETED,
	GP_NOTE_PARTIAL,
	GP_NOTE_HELD,
	GP_NOTE_KEPT_OFF,
	GP_NOTE_PREFER_DROPPED,
	GP_NOTE_EXCLUSIVE,
	GP_NOTE_NICS,
	GP_NOTE_UNEVEN_TASKS,
};

/* --prefer replaces the constraint while it can be met, and Slurm refuses one that never can. */
enum gp_prefer_change {
	GP_PREFER_KEEP,
	GP_PREFER_WITHIN_POD, /* those of the pod's nodes that have it, or else any of them */
	GP_PREFER_DROP,
};

/* What to write back. A field that is 0 leaves the job as it is. */
struct gp_changes {
	bool trim;      /* the blanks around --constraint and --prefer */
	bool constrain; /* AND the pod's feature onto --constraint */
	enum gp_prefer_change prefer;
	bool partition;       /* name the pod's first partition */
	bool all_gpus;        /* ask for all GPUs on each node... */
	bool drop_gpu_counts; /* ...in place of every other GPU count */
	bool exclusive;
	bool task_per_core;
	gp_mask excluded; /* pods whose nodes it must not get */
	uint32_t min_nodes;
	uint32_t max_nodes;
	uint32_t tasks_per_node; /* in place of any tasks per GPU */
	uint32_t cpus_per_gpu;
	uint32_t cpus_per_task; /* in place of its CPUs per GPU */
	uint32_t cpus;          /* what those add up to */
	uint32_t memory_per_gpu;
	uint64_t memory_per_node;
	uint32_t nics;
};

struct gp_verdict {
	enum gp_refusal refusal;
	unsigned rules;           /* GP_RULE() of each that applied */
	const struct gp_pod *pod; /* the one that all of this speaks of; NULL under R1 */
	gp_mask pod_bit;          /* the same, as a set */
	struct gp_fit fit;        /* on that pod */
	uint32_t nodes_in_pod;
	gp_mask notes; /* gp_bit() of each enum gp_note */
	struct gp_changes changes;
};

/* A pure function: R1 to R9, and R11. A refused job has no notes and no changes. */
struct gp_verdict gp_decide(const struct gp_request *request, const struct gp_policy *policy);

#endif
