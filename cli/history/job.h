/* A job's lines, put together as steps and runs. */
#ifndef GPUPOD_HISTORY_JOB_H
#define GPUPOD_HISTORY_JOB_H

#include "cli/history/scan.h"

struct gp_job_step {
	const struct gp_entry *entries; /* one for each node, in the order of their names */
	size_t count;
	const char *name;  /* "123.0", "123_4.batch" */
	const char *label; /* the same, with the run if the job has several */
	unsigned run; /* from 1; a job that is requeued, or a number that is used again, has more */
	double start;
	double end;
	size_t task_count;
	const struct gp_entry *outcome; /* the first that failed, or else any */
	bool has_rail_bytes;
	bool has_tcp_bytes;
	bool counts_packets;
	double rail_bytes; /* these are sums over the nodes and both directions */
	double tcp_bytes;
	bool spans_steps; /* it is a shell, and its run has another step on its node */
};

/* Or the jobs of an array. */
struct gp_job {
	struct gp_job_step *items; /* by job, and then by start */
	size_t count;
	unsigned most_runs;
};

/* Reorders the entries, and drops any that is there twice. */
struct gp_job gp_job_assemble(struct gp_entries *entries);

#endif
