/* What the health checks found. */
#ifndef GPUPOD_HEALTH_FINDINGS_H
#define GPUPOD_HEALTH_FINDINGS_H

#include <stddef.h>

#include "common/base/error.h"
#include "common/base/text.h"

/* One kind of outcome. Findings of one check that point to the same cause share a line. */
struct gp_cause {
	enum gpupod_status status;
	bool told; /* to the user of a step, at launch */
	const char *fix;
};

/* Causes that any check may give. None is told at launch. */
extern const struct gp_cause gp_fine;
extern const struct gp_cause gp_not_applicable;
extern const struct gp_cause gp_unreadable;

struct gp_finding {
	const char *check; /* its id */
	const struct gp_cause *cause;
	char subject[72]; /* a device, a PCI address, a variable or "node" */
	char detail[320];
};

/* Starts as {0}. After a failed allocation `failed` stays set, so a caller checks once. */
struct gp_findings {
	struct gp_finding *items;
	size_t count;
	size_t capacity;
	bool failed;
	const char *check; /* the id that new findings get */
	bool only_told;    /* drop the findings that a launch does not show */
};

/* Adds a finding. All but printable ASCII becomes '?', and what is too long is cut. */
void gp_found(struct gp_findings *findings, const struct gp_cause *cause, const char *subject,
	      const char *detail, ...) GP_PRINTF(4, 5);

/* Whether no earlier finding has the same check and cause as the one at `index`. */
bool gp_findings_is_first(const struct gp_findings *findings, size_t index);

/* Adds one line, without its newline, for the finding at `index` and the later ones like it. */
void gp_findings_describe(const struct gp_findings *findings, size_t index, struct gp_text *line);

void gp_findings_free(struct gp_findings *findings);

#endif
