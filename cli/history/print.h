/* A job's report, for people and for scripts. */
#ifndef GPUPOD_HISTORY_PRINT_H
#define GPUPOD_HISTORY_PRINT_H

#include "cli/history/remarks.h"

struct gp_job_report {
	const char *name; /* of the job, as it was asked for */
	struct gp_job job;
	struct gp_remarks faults;
	struct gp_remarks outliers;
	struct gp_texts notes;
};

/* Its length is bounded, whatever the job's size. It leaves the notes to the caller. */
void gp_job_report_print_text(const struct gp_job_report *report);

/* The entries must have kept their JSON. */
void gp_job_report_print_json(const struct gp_job_report *report);

#endif
