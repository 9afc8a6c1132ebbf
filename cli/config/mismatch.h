/* What `gpupod config check` finds. */
#ifndef GPUPOD_CONFIG_MISMATCH_H
#define GPUPOD_CONFIG_MISMATCH_H

#include <stddef.h>

#include "common/base/error.h"

enum gp_severity {
	GP_SEVERITY_NOTE, /* advice */
	GP_SEVERITY_WARN, /* some job could split a node or be harmed, or a key is wrong */
	GP_SEVERITY_FAIL, /* the rules, or a key, cannot work */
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

/* The format gives the detail. The other strings must outlive the list. */
void gp_mismatches_add(struct gp_mismatches *found, struct gp_mismatch mismatch, const char *format,
		       ...) GP_PRINTF(3, 4);

void gp_mismatches_free(struct gp_mismatches *found);

const char *gp_severity_name(enum gp_severity severity);

#endif
