/*
 * The first sample of a step's links. An adapter's firmware answers for each counter in turn, so it
 * is taken in the background while the tasks start.
 */
#ifndef GPUPOD_WATCH_BASELINE_H
#define GPUPOD_WATCH_BASELINE_H

#include "common/watch/sample.h"

struct gp_baseline;

/* Forks a process that ends by itself within the sample's time limit. NULL if it cannot. */
struct gp_baseline *gp_baseline_start(const struct gp_scope *scope);

/* The sample; or NULL if it failed, or is not there within `limit_ms`. `baseline` may be NULL. */
const struct gp_sample_of_links *gp_baseline_await(const struct gp_baseline *baseline,
						   unsigned limit_ms);

void gp_baseline_free(struct gp_baseline *baseline);

#endif
