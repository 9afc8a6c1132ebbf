/*
 * Stands in for slurmctld's answers, in programs that run the plugin without it.
 *
 *   pod[01-18]  gpupod,ib  8 a100, 256 CPUs, 1 TB, with NICs   partitions gpu (default) and urgent
 *   hop[1-4]    hopper,ib  4 h100, 64 CPUs                     gpu
 *   x[1-4]      volta,ib   8 v100, 64 CPUs                     gpu
 *   c[1-2]      plain      no GPUs                             cpu
 *
 * As on Slurm 22.05 with cloud nodes, pod17 and pod18 are described only when asked for by name.
 * The reservation r holds pod[01-02].
 */
#ifndef GPUPOD_TESTS_STANDIN_SLURM_H
#define GPUPOD_TESTS_STANDIN_SLURM_H

#include <stdatomic.h>

/* While it is set, every RPC fails. */
extern atomic_bool slurm_is_silent;

/* How many nodes have been asked for by name. */
extern atomic_uint nodes_asked_for;

#endif
