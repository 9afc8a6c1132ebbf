/* The options that a refused job can use instead. */
#ifndef GPUPOD_ADVICE_H
#define GPUPOD_ADVICE_H

#include "job_submit/verdict.h"

/*
 * Appends options, quoted for a shell, for the nearest job that verdict->pod accepts, with as many
 * ranks per GPU. They make a whole request by themselves. They also repeat the user's spellings
 * with new values, so that they work when added after the options that they replace.
 */
void gp_advise(const struct gp_request *request, const struct gp_verdict *verdict,
	       struct gp_text *text);

/* The same for the job's own GPUs on fewer nodes, after `start`. Nothing, unless they fill those.
 */
void gp_advise_fewer_nodes(const struct gp_request *request, const struct gp_verdict *verdict,
			   const char *start, struct gp_text *text);

#endif
