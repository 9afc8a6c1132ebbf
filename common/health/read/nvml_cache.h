/* When NVML is asked again, and what is kept in between. */
#ifndef GPUPOD_HEALTH_NVML_CACHE_H
#define GPUPOD_HEALTH_NVML_CACHE_H

#include "common/health/read/nvml_ask.h"

/*
 * At launch, an answer of the last minute will do. A slow NVML is then left alone for a while, in
 * which nothing is known. A command asks afresh: whoever runs it may just have mended something.
 */
void gp_nvml_ask_or_recall(const struct gp_scope *scope, struct gp_nvml_facts *facts);

#endif
