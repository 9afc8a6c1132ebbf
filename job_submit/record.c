#include "job_submit/record.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "job_submit/write_back.h"

/* slurmctld's own, from its private headers. They are NULL in a program that lacks them. */
job_desc_msg_t *copy_job_record_to_job_desc(void *record) __attribute__((weak));
void slurm_free_job_desc_msg(job_desc_msg_t *job) __attribute__((weak));
bool validate_operator(uid_t uid) __attribute__((weak));

#define HETEROGENEOUS "GPUPOD_HETEROGENEOUS="
#define TASKS_PER_GPU "GPUPOD_TASKS_PER_GPU="

bool gp_record_mark(const struct gp_request *request, job_desc_msg_t *job)
{
	if (!GP_SLURM_SHOWS_JOBS)
		return true;
	return (!request->heterogeneous || gp_write_back_mark(HETEROGENEOUS, 1, job)) &&
	       (job->ntasks_per_tres >= NO_VAL16 || !job->ntasks_per_tres ||
		gp_write_back_mark(TASKS_PER_GPU, job->ntasks_per_tres, job));
}

/* The last counts, as a user may have sent one too. */
static uint16_t read_mark(const job_desc_msg_t *job, const char *assignment)
{
	for (uint32_t i = job->spank_job_env_size; i-- > 0;) {
		const char *const variable = job->spank_job_env[i];

		if (variable && !strncmp(variable, assignment, strlen(assignment)))
			return (uint16_t)strtoul(variable + strlen(assignment), NULL, 10);
	}
	return 0;
}

job_desc_msg_t *gp_record_copy(void *record)
{
	if (!GP_SLURM_SHOWS_JOBS || !copy_job_record_to_job_desc || !slurm_free_job_desc_msg ||
	    !record)
		return NULL;

	job_desc_msg_t *const job = copy_job_record_to_job_desc(record);

	/* Its variables lie in one block, which Slurm's own destructor would free one by one. */
	if (job->environment)
		slurm_xfree((void **)&job->environment[0]);
	slurm_xfree((void **)&job->environment);
	job->env_size = 0;

	job->het_job_offset = read_mark(job, HETEROGENEOUS) ? 0 : NO_VAL;
	job->ntasks_per_tres = read_mark(job, TASKS_PER_GPU);
#ifdef JOB_IMPLICIT_MAX_NODES
	if (job->bitflags & JOB_IMPLICIT_MAX_NODES)
		job->max_nodes = NO_VAL;
#endif
	return job;
}

void gp_record_free(job_desc_msg_t *copy)
{
	/* The destructor of Slurm 22.05 forgets it. */
	slurm_xfree((void **)&copy->prefer);
	slurm_free_job_desc_msg(copy);
}

bool gp_is_operator(uint32_t uid)
{
	/* slurmctld runs as SlurmUser. */
	return uid == 0 || uid == geteuid() ||
	       (GP_SLURM_SHOWS_JOBS && validate_operator && validate_operator(uid));
}
