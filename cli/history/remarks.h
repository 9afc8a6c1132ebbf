/* What a report says about one node in one step. */
#ifndef GPUPOD_HISTORY_REMARKS_H
#define GPUPOD_HISTORY_REMARKS_H

#include "cli/history/job.h"

struct gp_remark {
	const struct gp_job_step *step;
	const char *node;
	struct gp_finding_entry finding; /* an outlier has no `when` or `status` */
};

struct gp_remarks {
	struct gp_remark *items;
	size_t count;
};

/* Puts the gravest first, then those of a kind together, and within those the same words. */
void gp_remarks_sort(struct gp_remarks *remarks);

bool gp_remark_is_failure(const struct gp_remark *remark);
bool gp_remarks_are_of_a_kind(const struct gp_remark *one, const struct gp_remark *other);
bool gp_remarks_say_the_same(const struct gp_remark *one, const struct gp_remark *other);

/* "1.5 GB", or "1.5 M packets" where those were counted. It is interned. */
const char *gp_describe_traffic(double bytes, bool as_packets);

#endif
