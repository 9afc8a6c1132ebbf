/* The ways in which a gpupod.conf and the live cluster disagree. */
#ifndef GPUPOD_CONFIG_MISMATCH_H
#define GPUPOD_CONFIG_MISMATCH_H

#include "cli/config/cluster.h"
#include "common/config.h"

enum gp_severity {
	GP_SEVERITY_NOTE, /* advice */
	GP_SEVERITY_WARN,
	GP_SEVERITY_FAIL, /* the rules would misjudge some job */
};

struct gp_mismatch {
	const char *id;
	enum gp_severity severity;
	const char *pod; /* NULL if it concerns none */
	char *detail;
	const char *fix;
};

/* Starts as {0}. */
struct gp_mismatches {
	struct gp_mismatch *items;
	size_t count;
	bool failed; /* memory ran out */
};

/* Fails if a pod's `nodes` is no host list. The result points into `config`. */
bool gp_mismatches_find(const struct gp_config *config, const struct gp_cluster *cluster,
			struct gp_mismatches *found, struct gp_error *error);

void gp_mismatches_free(struct gp_mismatches *found);

const char *gp_severity_name(enum gp_severity severity);

#endif
