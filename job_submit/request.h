/* One form for every way to spell a job. Reading it changes nothing. */
#ifndef GPUPOD_REQUEST_H
#define GPUPOD_REQUEST_H

#include "job_submit/constraint.h"
#include "job_submit/gres.h"
#include "job_submit/policy.h"
#include "job_submit/slurm_abi.h"

/* In all of these, a number that was not given is 0. Strings point into the job_desc. */
struct gp_gpu_request {
	uint32_t per_job;
	uint32_t per_node;
	uint32_t per_socket;
	uint32_t per_task;
	bool per_node_option; /* per_node came from --gpus-per-node, which rules out --gres=gpu */
	struct gp_span type;  /* empty: any */
	bool mixed_types;     /* Slurm wants each of them on every node */
	bool other_gres;      /* it asks for another GRES too */
	struct gp_gres malformed; /* the first item with a fault, if there is one */
};

enum gp_sharing {
	GP_SHARING_UNSET,
	GP_SHARING_EXCLUSIVE,
	GP_SHARING_OTHER, /* --oversubscribe, or --exclusive= with a value */
};

struct gp_request {
	struct gp_gpu_request gpus;
	uint64_t total_gpus;    /* however it was given */
	uint64_t gpus_per_node; /* given, or per socket times sockets */

	uint32_t min_nodes;      /* at least 1 */
	uint32_t max_nodes;      /* 0: Slurm may spread the job */
	const char *node_counts; /* "2,4-6", where not every count in between will do */
	bool heterogeneous;

	uint32_t tasks; /* given, or as Slurm will derive it */
	uint32_t tasks_per_node;
	uint32_t tasks_per_gpu;
	uint32_t cpus_per_task; /* at least 1 */
	uint32_t cpus_per_gpu;
	uint32_t cpus_per_node;
	uint32_t cpus;
	bool overcommit;
	/* Limits per socket or core, which make a node hold fewer tasks than its CPUs suggest. */
	uint32_t tasks_per_socket;
	bool limits_threads;
	bool tasks_take_whole_cores; /* see GP_SLURM_LOSES_ODD_TASKS */

	uint32_t memory_per_node; /* MB, as are the next two */
	uint32_t memory_per_cpu;
	uint32_t memory_per_gpu;
	enum gp_sharing sharing;

	const char *partitions; /* NULL if none is named */
	struct gp_constraint constraint;
	struct gp_constraint prefer;
	bool reservation;
	struct gp_node_list required;
	struct gp_node_list excluded;

	/* The pods... */
	gp_mask of_type;           /* whose GPUs will do */
	gp_mask in_any_partition;  /* in one of its partitions; all, if it names none */
	gp_mask in_each_partition; /* in all of its partitions; none, if it names none */
	gp_mask with_own_nics;     /* whose nic_gres it asks for by itself */
};

/* Also reads the change of a job update, in which most is unset. */
void gp_request_read(const job_desc_msg_t *job, const struct gp_policy *policy,
		     struct gp_request *request);

/* For when there is no policy. */
bool gp_job_asks_for_gpus(const job_desc_msg_t *job);

static inline bool gp_request_has_gpus(const struct gp_request *request)
{
	return request->total_gpus || request->gpus_per_node || request->gpus.per_task ||
	       request->tasks_per_gpu;
}

/* Whether Slurm rounds up a task of `cpus` CPUs, where a core has two threads. */
static inline bool gp_request_rounds_up(const struct gp_request *request, uint64_t cpus)
{
	return request->tasks_take_whole_cores && cpus > 1 && cpus % 2;
}

/* The pods that have a node which `request` does not exclude, and at least `count` of them. */
gp_mask gp_request_pods_left(const struct gp_request *request, const struct gp_policy *policy,
			     uint64_t count);

#endif
