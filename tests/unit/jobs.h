/* Drives the job_submit plugin without slurmctld, and stands in for its log. */
#ifndef GPUPOD_TESTS_JOBS_H
#define GPUPOD_TESTS_JOBS_H

#include "job_submit/plugin.h"

/* Pod gpupod: 18 nodes of 8 GPUs, 256 CPUs and 1 TB. More of its keys may follow. */
#define POD_CONF                                                                                   \
	"[pod gpupod]\npartitions = gpu,urgent\nnodes = pod[01-18]\ngpu_type = a100\n"             \
	"gpus_per_node = 8\ncpus_per_node = 256\nmemory_per_node = 1000000\n"

/* A second pod, with 4 GPUs to a node, in the same partition. */
#define HOPPER_CONF                                                                                \
	"[pod hopper]\npartitions = gpu\nnodes = hop[1-4]\ngpu_type = h100\n"                      \
	"gpus_per_node = 4\ncpus_per_node = 64\n"

/* Neither root nor the user who runs the tests. */
#define SOME_USER 2000000

struct outcome {
	int result;
	char job[1024]; /* afterwards, in the form in which it was given */
	char message[2048];
};

/* The last line that the plugin logged in this thread. */
const char *last_logged(void);

/* Loads the plugin with this gpupod.conf, or with none, in a scratch folder. */
void start_plugin(const char *conf);
void stop_plugin(void);

/* Overwrites gpupod.conf in place, as an editor may. */
void write_conf(const char *conf);

/*
 * A job is written as job_desc fields, "features=gpupod;min_nodes=2", with '@' for this release's
 * GRES prefix. "env=A=1" adds a variable. Unknown fields are skipped.
 */
struct outcome submit(const char *job);
struct outcome update(const char *change);

/* submit() without the time that it takes to describe the outcome. */
void submit_unseen(const char *job);

#endif
