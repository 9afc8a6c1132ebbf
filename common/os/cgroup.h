/*
 * Getting a process out of a job's cgroups. Slurm drains a node whose step it cannot empty, and a
 * process that is stuck in the kernel cannot be killed. A device cgroup also hides GPUs.
 */
#ifndef GPUPOD_CGROUP_H
#define GPUPOD_CGROUP_H

#include <sys/types.h>

#include "common/os/sysroot.h"

/* Whether the calling process is in a job's cgroup. */
bool gp_cgroup_is_a_jobs(const struct gp_root *root);

/* Where a process is, as far as that tells one step's from another's. */
struct gp_step_cgroup {
	char text[8192];
	bool is_a_steps; /* else Slurm makes no cgroups here, and all steps share this one */
};

/* `process` is its folder in /proc. */
bool gp_cgroup_read_step(const struct gp_root *process, struct gp_step_cgroup *cgroup);

/* Takes the process, or the caller for 0, out of each cgroup that is a job's. Only root can. */
void gp_cgroup_leave_job(const struct gp_root *root, pid_t pid);

/*
 * For root, in the cgroup of a step whose tasks have ended: kills the step's processes of that
 * name, and takes out those that do not end. The user's own stuck processes stay, for Slurm to see.
 */
void gp_cgroup_release_stuck(const struct gp_root *root, const char *name);

#endif
