/* What the checks found, the faults among that, and the reason that Slurm shows for them. */
#ifndef GPUPOD_MONITOR_FAULTS_H
#define GPUPOD_MONITOR_FAULTS_H

#include "common/base/text.h"

#define GP_REASON_PREFIX "gpupod:"
#define GP_REASON_SIZE 768
#define GP_MAX_FAULTS 64

/* A part, as one check sees it. */
struct gp_part {
	char check[32];
	char subject[72];
};

struct gp_result {
	struct gp_part part;
	enum gpupod_status status;
	char detail[320];
};

/* In the order of the checks. */
struct gp_results {
	struct gp_result *items;
	size_t count;
};

#define gp_for_each_result(result, results)                                                        \
	for (const struct gp_result *result = (results)->items;                                    \
	     (result) && (result) < (results)->items + (results)->count; (result)++)

/* The parts that have failed. Any past the limit are left out. */
struct gp_faults {
	struct gp_part parts[GP_MAX_FAULTS];
	size_t count;
};

bool gp_is_same_part(const struct gp_part *a, const struct gp_part *b);

/* Or NULL. */
const struct gp_result *gp_first_failure(const struct gp_results *results);

bool gp_still_fails(const struct gp_part *part, const struct gp_results *results);

/* Adds it unless it is there. */
void gp_faults_add(struct gp_faults *faults, const struct gp_part *part);

/* Whether nothing fails, and none of the earlier `faults` is hidden by an `unknown`. */
bool gp_is_healthy(const struct gp_results *results, const struct gp_faults *faults);

/* Describes one failure, and names the others. A node that `is_held` is not to resume by itself. */
void gp_reason_write(const struct gp_result *first, const struct gp_results *results, bool is_held,
		     char reason[GP_REASON_SIZE]);

/* Whether it has the form that gp_reason_write() gives. If so, it stores the part that it names. */
bool gp_reason_read(const char *reason, struct gp_part *part);

bool gp_reason_holds(const char *reason);

#endif
