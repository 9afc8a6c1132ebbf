/* The lists of RDMA devices that the user or the site has set, which rdma-port judges. */
#ifndef GPUPOD_HEALTH_DEVICE_VARIABLES_H
#define GPUPOD_HEALTH_DEVICE_VARIABLES_H

#include "common/health/facts.h"
#include "common/health/findings.h"

/* It needs gp_interfaces_reading and GP_NCCL_READINGS. */
void gp_judge_device_variables(const struct gp_scope *scope, const struct gp_facts *facts,
			       struct gp_findings *findings);

#endif
