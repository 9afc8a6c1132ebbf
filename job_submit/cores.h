/* The rule that gives a job with all GPUs of its nodes all their cores. */
#ifndef GPUPOD_CORES_H
#define GPUPOD_CORES_H

#include "job_submit/verdict.h"

/*
 * Makes the job exclusive where that costs it nothing else. Otherwise it adds the one note on what
 * would put its tasks beside their GPUs. Call it on a closed verdict.
 */
void gp_give_all_cores(const struct gp_request *request, struct gp_verdict *verdict);

#endif
