/* Slurm's public headers, and the few things that gpupod needs and they leave out. */
#ifndef GPUPOD_SLURM_ABI_H
#define GPUPOD_SLURM_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <slurm/slurm.h>
#include <slurm/spank.h> /* slurm_info() and slurm_error() */

#define GP_SLURM_SINCE(major, minor) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(major, minor, 0))

/*
 * These releases give a job with GPUs just the cores that its CPUs add up to, and then find no
 * room in them for tasks of an odd number of CPUs, or for CPUs per GPU with one thread to a core,
 * unless it says --ntasks-per-core=1.
 */
#define GP_SLURM_UNDERCOUNTS_CORES                                                                 \
	(SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(22, 5, 5) &&                                    \
	 SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(23, 2, 3))

/* An exclusive job with more tasks than CPUs waits for ever, even if it overcommits. */
#define GP_SLURM_EXCLUSIVE_BARS_OVERCOMMIT GP_SLURM_SINCE(24, 11)

/*
 * For a job with one node, Slurm adds up the GPUs of the nodes that it tries until they make the
 * job's total, and so may choose one that has too few.
 */
#define GP_SLURM_TRIES_SMALL_NODES GP_SLURM_SINCE(26, 5)

/* Slurm's private functions are used only on the releases on which the tests have run them. */
#define GP_SLURM_IS(major, minor)                                                                  \
	(GP_SLURM_SINCE(major, minor) && !GP_SLURM_SINCE(major, minor + 1))
#define GP_SLURM_IS_TESTED (GP_SLURM_IS(22, 5) || GP_SLURM_IS(24, 11) || GP_SLURM_IS(26, 5))
#ifndef GP_SLURM_SHOWS_JOBS
#define GP_SLURM_SHOWS_JOBS GP_SLURM_IS_TESTED
#endif
#ifndef GP_SLURM_SHOWS_SETTINGS
#define GP_SLURM_SHOWS_SETTINGS GP_SLURM_IS_TESTED
#endif

#if GP_SLURM_SHOWS_SETTINGS
/* What slurm_init() has read from slurm.conf. */
extern slurm_conf_t slurm_conf;

/* The node that has that NodeHostname, for slurm_xfree(); or NULL. */
char *slurm_conf_get_nodename(const char *host);
#endif

/* A job's excluded nodes may be written as feature{NAME}. */
#define GP_SLURM_EXCLUDES_BY_FEATURE GP_SLURM_SINCE(24, 11)

/* --segment and --exclusive=topo. */
#define GP_SLURM_HAS_SEGMENTS GP_SLURM_SINCE(24, 5)

/* topology.yaml, with which a partition may have its own. */
#define GP_SLURM_NAMES_TOPOLOGIES GP_SLURM_SINCE(25, 5)

/* Earlier releases refuse these: a segment larger than a block, and several with --nodelist... */
#define GP_SLURM_SEGMENTS_SPAN_BLOCKS GP_SLURM_SINCE(25, 11)
#define GP_SLURM_SEGMENTS_TAKE_NODE_LISTS GP_SLURM_SINCE(25, 11)

/* ...and one larger than the job. */
#define GP_SLURM_IGNORES_SEGMENT_ABOVE_JOB GP_SLURM_SINCE(26, 5)

/* These releases look for a job's whole total of GPUs in its first segment. */
#define GP_SLURM_SEGMENTS_BAR_TOTALS (SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(26, 5, 5))

/* These find no node for a job with CPUs per GPU, tasks per node and a second GRES. */
#define GP_SLURM_SECOND_GRES_BARS_CPUS_PER_GPU (!GP_SLURM_SINCE(26, 5))

#if GP_SLURM_NAMES_TOPOLOGIES
#define gp_load_topology(reply, name) slurm_load_topo(reply, name)
#define gp_print_topology(out, reply) slurm_print_topo_info_msg(out, reply, NULL, NULL, 1)
#else
#define gp_load_topology(reply, name) ((void)(name), slurm_load_topo(reply))
#define gp_print_topology(out, reply) slurm_print_topo_info_msg(out, reply, NULL, 1)
#endif

#if GP_SLURM_SINCE(25, 11)
#define CR_CORE SELECT_CORE
#define CR_SOCKET SELECT_SOCKET
#define CR_MEMORY SELECT_MEMORY
#define CR_ONE_TASK_PER_CORE SELECT_ONE_TASK_PER_CORE
#define CR_PACK_NODES SELECT_PACK_NODES
#endif

#if GP_SLURM_SINCE(26, 5)
#define slurm_free_ctl_conf slurm_free_conf
#endif

#ifndef CONF_FLAG_ASRU
#define CONF_FLAG_ASRU CTL_CONF_ASRU
#endif

/* A bit of slurm_conf_t.accounting_storage_enforce. */
#define GP_ENFORCES_LIMITS 0x2

#if GP_SLURM_SINCE(23, 11)
#define GP_GRES_PREFIX "gres/"
typedef hostlist_t *gp_hostlist;
#else
#define GP_GRES_PREFIX "gres:"
typedef hostlist_t gp_hostlist;
#endif

/* Everything in a job_desc, and the message for the user, belongs to Slurm's allocator. */
void *slurm_xcalloc(size_t count, size_t size, bool clear, bool may_fail, const char *file,
		    int line, const char *function);
void slurm_xfree(void **pointer);

/* The most verbose of slurmctld's log levels. slurm_info() prints from GP_LOG_LEVEL_INFO up. */
int slurm_get_log_level(void);
#define GP_LOG_LEVEL_INFO 3

#endif
