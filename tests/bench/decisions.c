/*
 * A job_submit plugin that times others inside a real slurmctld. A job's comment is
 * "CALLS PLUGIN.so". That plugin judges so many copies of the job, which is then refused with
 * the nanoseconds per call and what the last copy became.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cluster/slurm_abi.h"
#include "common/base/array.h"

const char plugin_name[] = "times other plugins";
const char plugin_type[] = "job_submit/decisions";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

char *slurm_xstrdup(const char *string);
char *slurm_xstrdup_printf(const char *format, ...);

/* Few enough to stay in the CPU's cache, as a job that slurmctld has just unpacked does. */
#define BATCH 20

typedef int judge_function(job_desc_msg_t *job, uint32_t uid, char **message);

struct copy {
	job_desc_msg_t job;
	char *message;
	int result;
};

#define AT(field) offsetof(job_desc_msg_t, field)
static const size_t strings[] = {
	AT(features),
	AT(partition),
	AT(exc_nodes),
	AT(tres_per_node),
};

static char **string_at(job_desc_msg_t *job, size_t index)
{
	return (void *)((char *)job + strings[index]);
}

static void make_copy(const job_desc_msg_t *job, struct copy *copy)
{
	*copy = (struct copy){.job = *job};
	for (size_t i = 0; i < GP_LENGTH(strings); i++)
		*string_at(&copy->job, i) = slurm_xstrdup(*string_at(&copy->job, i));
	copy->job.environment = slurm_xcalloc(job->env_size + 1, sizeof(char *), true, false,
					      __FILE__, __LINE__, __func__);
	for (uint32_t i = 0; i < job->env_size; i++)
		copy->job.environment[i] = slurm_xstrdup(job->environment[i]);
}

static void free_copy(struct copy *copy)
{
	for (size_t i = 0; i < GP_LENGTH(strings); i++)
		slurm_xfree((void **)string_at(&copy->job, i));
	for (uint32_t i = 0; i < copy->job.env_size; i++)
		slurm_xfree((void **)&copy->job.environment[i]);
	slurm_xfree((void **)&copy->job.environment);
	slurm_xfree((void **)&copy->message);
}

/* callgrind counts this function, by name. */
__attribute__((noinline)) void judge_batch(judge_function *judge, struct copy *copies, uint32_t uid)
{
	for (size_t i = 0; i < BATCH; i++)
		copies[i].result = judge(&copies[i].job, uid, &copies[i].message);
}

static judge_function *load(const char *path)
{
	void *plugin = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);

	if (!plugin && (plugin = dlopen(path, RTLD_LAZY)))
		((int (*)(void))dlsym(plugin, "init"))();
	return plugin ? (judge_function *)dlsym(plugin, "job_submit") : NULL;
}

static double nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static const char *or_dash(const char *string)
{
	return string ? string : "-";
}

int job_submit(job_desc_msg_t *job, uint32_t uid, char **message)
{
	static struct copy copies[BATCH];
	static double times[1000];
	char *path;
	const size_t batches = strtoul(job->comment, &path, 10) / BATCH;
	judge_function *const judge = load(path + 1);

	if (!judge || batches < 1 || batches > GP_LENGTH(times))
		return SLURM_ERROR;
	for (size_t batch = 0; batch < batches; batch++) {
		for (size_t i = 0; i < BATCH; i++) {
			free_copy(&copies[i]);
			make_copy(job, &copies[i]);
		}

		const double start = nanoseconds();
		judge_batch(judge, copies, uid);
		times[batch] = (nanoseconds() - start) / BATCH;
	}
	qsort(times, batches, sizeof(*times), ascending);

	const job_desc_msg_t *const last = &copies->job;
	*message = slurm_xstrdup_printf(
		"ns=%.1f became=%d,%s,%s,%s,%u,%u,%u,%zu", times[batches / 2], copies->result != 0,
		or_dash(last->features), or_dash(last->exc_nodes), or_dash(last->tres_per_node),
		last->max_nodes, last->shared, last->env_size, strlen(or_dash(copies->message)));
	return ESLURM_ACCESS_DENIED;
}

int job_modify(void)
{
	return SLURM_SUCCESS;
}
