/* Which job, or which part of one, a report is about. */
#ifndef GPUPOD_HISTORY_QUERY_H
#define GPUPOD_HISTORY_QUERY_H

#include "common/base/words.h"

struct gp_query {
	uint32_t job;
	char digits[16]; /* of `job` */
	char task[32];   /* "123_4", or empty for the job and any array of that number */
	char step[16];   /* or empty for all */
};

/* Reads 123, 123_4 or 123+1, with or without a step such as .0 or .batch. */
bool gp_query_parse(const char *text, struct gp_query *query, struct gpupod_error *error);

/* `array` is a line's "123_4", or empty. */
bool gp_query_wants_job(const struct gp_query *query, uint64_t job, struct gp_span array);

bool gp_query_wants_step(const struct gp_query *query, struct gp_span step);

#endif
