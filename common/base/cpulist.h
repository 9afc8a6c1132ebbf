/* Lists such as "0-31,64-95", of CPUs or of any other numbers below GP_MAX_CPUS. */
#ifndef GPUPOD_CPULIST_H
#define GPUPOD_CPULIST_H

#include <sched.h>

#include "common/base/error.h"
#include "common/base/text.h"

bool gp_cpulist_parse(const char *list, cpu_set_t *set, struct gpupod_error *error);
void gp_cpulist_describe(const cpu_set_t *set, struct gp_text *text);

#endif
