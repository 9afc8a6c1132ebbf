/* The variables that a task gets: the profile's, then the site's, and the user's own above both. */
#ifndef GPUPOD_EXPORTS_H
#define GPUPOD_EXPORTS_H

#include "common/node/node.h"
#include "common/node/user.h"
#include "common/plan/plan.h"

/* Those that gpupod sets of itself, beside the profile's, the site's and GPUPOD_*. */
#define GP_DISCOVERED_VARIABLES "CUDA_DEVICE_ORDER,NCCL_IB_HCA,NVSHMEM_HCA_LIST,UCX_NET_DEVICES"

struct gp_export_context {
	const struct gp_node *node;
	const struct gp_vars *site; /* [env]; an empty value keeps a variable from being set */
	const struct gp_user *user;
	unsigned job_nodes;
};

/* Adds the task's variables to `vars`, or only the node's if `task` is NULL. Check vars->failed. */
void gp_exports_compute(const struct gp_export_context *context, const struct gp_task *task,
			struct gp_vars *vars);

/* What the job's user should know about a vendor's file on this node, or NULL. */
const char *gp_exports_warning(const struct gp_export_context *context);

/* A host's search path must not replace an image's, as it would hide the image's own files. */
bool gp_is_search_path(const char *name);

/* Adds the APPTAINERENV_ copies, which get through --cleanenv and past an image's own values. */
void gp_exports_copy_for_apptainer(const struct gp_user *user, struct gp_vars *vars);

/* Each adds one part of a placement, as the GPUPOD_* variables and `gpupod plan` give it. */
void gp_describe_gpus(const struct gp_machine *machine, gp_mask gpus, struct gp_text *text);
void gp_describe_memory(const struct gp_machine *machine, gp_mask domains, struct gp_text *text);

/* Adds "GPU 0000:07:00.0, CPUs 32-39, memory 3, NIC mlx5_0:1". */
void gp_describe_task(const struct gp_node *node, const struct gp_task *task, struct gp_text *text);

#endif
