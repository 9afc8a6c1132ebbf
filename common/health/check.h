/* What a check is, and what the checks share. docs/checks.md explains each. */
#ifndef GPUPOD_HEALTH_CHECK_H
#define GPUPOD_HEALTH_CHECK_H

#include "common/health/facts.h"
#include "common/health/findings.h"
#include "common/health/scope.h"

#define GP_WHOLE_NODE "node" /* the subject of a finding about no device in particular */

/* Causes that a launch tells the user of, and those that only `gpupod check` shows. */
#define GP_TOLD(kind, remedy)                                                                      \
	{                                                                                          \
		.status = GPUPOD_##kind, .told = true, .fix = (remedy)                             \
	}
#define GP_QUIET(kind, remedy)                                                                     \
	{                                                                                          \
		.status = GPUPOD_##kind, .fix = (remedy)                                           \
	}

#define GP_MAX_CHECK_READINGS 6

/* The steps to which a check matters. */
enum gp_concern {
	GP_CUDA, /* any, and shells too */
	GP_ANY_STEP,
	GP_PEERS,         /* with several GPUs on this node */
	GP_COMMUNICATION, /* with peers on this node or another */
	GP_MULTI_NODE,
	GP_RAILS, /* multi-node, on a node that has RDMA rails */
};

/* check/NAME.c defines gp_NAME_check, and local.mk lists the file. */
struct gp_check {
	const char *id;
	enum gp_concern concern;
	const struct gp_reading *readings[GP_MAX_CHECK_READINGS];
	/* A pure function, which takes from `facts` only the results of those readings. */
	void (*judge)(const struct gp_scope *scope, const struct gp_facts *facts,
		      struct gp_findings *findings);
};

struct gp_subject {
	char text[80];
};

/* A GPU's PCI address. */
struct gp_subject gp_gpu_subject(const struct gp_scope *scope, unsigned gpu);

/* A port's device, with its number if that is not 1. */
struct gp_subject gp_port_subject(const struct gp_port *port);

/* Whether the scope has RDMA rails. If not, it adds the finding that the check does not apply. */
bool gp_require_rails(const struct gp_scope *scope, struct gp_findings *findings);

/* Likewise for RoCE rails that are active. */
bool gp_require_roce_rails(const struct gp_scope *scope, struct gp_findings *findings);

#endif
