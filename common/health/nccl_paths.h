/* The model of NCCL, given what the readings know of a scope. */
#ifndef GPUPOD_HEALTH_NCCL_PATHS_H
#define GPUPOD_HEALTH_NCCL_PATHS_H

#include "common/health/findings.h"
#include "common/health/read/nccl_layout.h"
#include "common/health/read/nvml.h"
#include "common/health/read/nvswitch.h"
#include "common/health/read/ports.h"
#include "common/health/read/registration.h"
#include "common/nccl/harm.h"

/* What gp_nccl_job_judge() needs. */
#define GP_NCCL_READINGS                                                                           \
	&gp_port_reading, &gp_registration_reading, &gp_nccl_layout_reading, &gp_nvml_reading,     \
		&gp_nvswitch_reading

/* It borrows from the scope and the facts. */
struct gp_nccl_job {
	const struct gp_nccl_layout_facts *layout;
	bool knows_ports; /* otherwise some may work that the model has left out */
	struct gp_nccl_node input;
	struct gp_nccl_settings settings;
	struct gp_nccl_verdict verdict;
};

void gp_nccl_job_judge(const struct gp_scope *scope, const struct gp_facts *facts,
		       struct gp_nccl_job *job);

/* Adds why a GPU that no variable holds back is too far from its ports for GPUDirect RDMA. */
void gp_nccl_job_describe_distance(const struct gp_nccl_job *job, unsigned gpu,
				   struct gp_text *text);

/* If the variable does the scope harm, adds a finding that names it, and returns true. */
bool gp_find_harm(const struct gp_scope *scope, const struct gp_nccl_job *job,
		  enum gp_nccl_variable variable, struct gp_findings *findings);

/* Whether it is the efa check that tells of the variable. */
bool gp_is_efa_variable(const struct gp_scope *scope, enum gp_nccl_variable variable);

#endif
