/* Drives the job_submit plugin without slurmctld, on the cluster of standin_slurm.h, and stands in
 * for its log. */
#ifndef GPUPOD_TESTS_JOBS_H
#define GPUPOD_TESTS_JOBS_H

#include "job_submit/plugin.h"

/* Pod gpupod, as the first release wrote it. More of its keys may follow. */
#define POD_CONF                                                                                   \
	"[pod gpupod]\npartitions = gpu,urgent\nnodes = pod[01-18]\ngpu_type = a100\n"             \
	"gpus_per_node = 8\ncpus_per_node = 256\nmemory_per_node = 1000000\n"

/* A second pod, with 4 GPUs to a node, in the same partition. */
#define HOPPER_CONF "[pod hopper]\n"

/* Neither root nor the user who runs the tests. */
#define SOME_USER 2000000

struct outcome {
	int result;
	char job[1024]; /* afterwards, in the form in which it was given */
	char message[2048];
};

/* Waits until any thread has logged those words since the last wait, in a line about no job. */
void await_log(const char *words);

/* The last line that the plugin logged in this thread. */
const char *last_logged(void);

/*
 * Loads the plugin with this gpupod.conf, or with none, in a scratch folder. Unless Slurm is
 * silent, it waits for the first snapshot.
 */
void start_plugin(const char *conf);
void stop_plugin(void);

/* Overwrites gpupod.conf in place, as an editor may. */
void write_conf(const char *conf);

/*
 * A job is written as job_desc fields, "features=gpupod;min_nodes=2", with '@' for this release's
 * GRES prefix. "env=A=1" adds a variable. Unknown fields are skipped.
 */
struct outcome submit(const char *job);

/* It is judged without its job, as on a release that does not show that. */
struct outcome update(const char *change);

/* submit() without the time that it takes to describe the outcome. */
void submit_unseen(const char *job);

#endif
