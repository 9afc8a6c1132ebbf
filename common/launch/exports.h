/* The variables that a task gets: the profile's, then the site's, and the user's own above both. */
#ifndef GPUPOD_EXPORTS_H
#define GPUPOD_EXPORTS_H

#include "common/launch/profile_variables.h"
#include "common/plan/plan.h"

/* Adds the task's variables to `vars`, or only the node's if `task` is NULL. Check vars->failed. */
void gp_exports_compute(const struct gp_export_context *context, const struct gp_task *task,
			struct gp_vars *vars);

/* Adds the names of all that a task may get on the node, but GPUPOD_* and search paths. */
void gp_exports_names(const struct gp_node *node, const struct gp_vars *site,
		      struct gp_text *names);

/* Adds the APPTAINERENV_ copies, which get through --cleanenv and past an image's own values. */
void gp_exports_copy_for_apptainer(const struct gp_user *user, struct gp_vars *vars);

/* The variable that gives that part of a task's placement; or "". */
const char *gp_resource_variable(enum gpupod_resource which);

/* Adds "GPU 0000:07:00.0, CPUs 32-39, memory 3, NIC mlx5_0:1". */
void gp_describe_task(const struct gp_node *node, const struct gp_task *task, struct gp_text *text);

#endif
