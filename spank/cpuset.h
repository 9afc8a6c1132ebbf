/* The limit that ConstrainCores puts on a step. */
#ifndef GPUPOD_SPANK_CPUSET_H
#define GPUPOD_SPANK_CPUSET_H

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

/*
 * For slurmstepd, as root: on cgroup v2, gives its step the cpuset of its job. `task`, the only one
 * that Slurm has bound so far, keeps its mask. Elsewhere it does nothing.
 */
void gp_cpuset_widen(pid_t task);

/* Whether the calling thread could run on all of those CPUs. */
bool gp_cpuset_allows(const cpu_set_t *cpus);

#endif
