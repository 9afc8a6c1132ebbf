/* The health checks of docs/checks.md: read a node's facts, then judge them. */
#ifndef GPUPOD_HEALTH_H
#define GPUPOD_HEALTH_H

#include "common/health/facts.h"
#include "common/health/findings.h"
#include "common/health/scope.h"

/*
 * Reads what the checks that matter to `scope` need, with any privileges: it takes nothing from
 * scope->user. Returns the facts, for free(), or NULL. What cannot be read is no failure.
 */
struct gp_facts *gp_health_read(const struct gp_scope *scope, struct gpupod_error *error);

/* Adds what depends on scope->user. It opens files that the user names: call it as that user. */
void gp_health_read_as_user(const struct gp_scope *scope, struct gp_facts *facts);

/* A pure function. It fills `findings`, for gp_findings_free() whether or not it succeeds. */
bool gp_health_judge(const struct gp_scope *scope, const struct gp_facts *facts,
		     struct gp_findings *findings, struct gpupod_error *error);

#endif
