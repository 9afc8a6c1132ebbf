/* What is behind the handles of gpupod.h, for the files that implement it and for our own tools. */
#ifndef GPUPOD_HANDLES_H
#define GPUPOD_HANDLES_H

#include <gpupod.h>

#include "common/follow/follower.h"
#include "common/health/nvlink_domain.h"
#include "common/node/visible.h"
#include "common/plan/plan.h"
#include "common/watch/baseline.h"
#include "common/watch/task_notes.h"

struct gpupod_config {
	struct gp_host host;
	struct gp_config keys;
	char *arguments; /* or NULL */
};

struct gpupod_node {
	const struct gpupod_config *config;
	struct gp_node *hardware;
	struct gp_text variable_names;
};

/* From gpupod_step_watch(); else {0}. */
struct gp_watch {
	struct timespec start;
	uint64_t start_ms; /* by gp_now_ms() */
	struct gp_baseline *baseline;
	struct gp_task_notes *notes;
};

struct gpupod_step {
	const struct gpupod_config *config;
	const char *variable_names; /* the node's */
	const struct gp_node *opened;
	const struct gp_node *node; /* that one, or else `users_node` */
	struct gp_node *users_node; /* a shallow copy, paired by the user's NCCL topology file */
	struct gp_host host;

	/* The description. */
	unsigned counts[GPUPOD_GPUS_ASKED + 1];
	struct gp_options options;
	cpu_set_t cpus;
	gp_mask gpus;
	gp_mask *task_gpus; /* NULL, or `bound_tasks` of them */
	unsigned bound_tasks;
	struct gp_visible_gpus visible; /* its count is 0 until they have been looked for */
	struct gp_user user;

	/* From gpupod_step_prepare(). */
	struct gp_once *user_files;
	struct gp_facts *facts;
	enum gpupod_checks checks;

	/* From there too; or else, if the step is not prepared, from gpupod_step_set_user(). */
	struct gp_nvlink_domains nvlink;
	bool knows_nvlink;

	struct gp_follower *follower; /* or NULL */
	struct gp_watch watch;

	/* The plan. */
	bool planned;
	struct gp_options chosen; /* `options`, and those of the user's variables */
	struct gp_task *tasks;
	unsigned task_count;
	struct gp_text warning;
};

struct gpupod_task {
	const struct gpupod_step *step;
	unsigned rank;
	struct gp_task place; /* it has no GPU if the step has no task */
	struct gp_vars vars;
};

/* Zeroed memory for a handle; or NULL, with `error` set. */
void *gp_handle_new(size_t size, struct gpupod_error *error);

/* Fails for a bare XML file, and for a capture of a later format. */
bool gp_node_can_be_checked(const struct gpupod_node *node, struct gpupod_error *error);

/* What the checks are asked about the step. */
struct gp_scope gp_step_scope(const struct gpupod_step *step);

#endif
