/* The health checks of docs/checks.md: read a node's facts, then judge them. */
#ifndef GPUPOD_HEALTH_HEALTH_H
#define GPUPOD_HEALTH_HEALTH_H

#include "common/health/facts.h"
#include "common/health/findings.h"

/*
 * Reads what the checks that matter to `scope` need, with any privileges: it takes nothing from
 * scope->user. Returns the facts, for gp_facts_free(), or NULL. `host` is as for gp_facts_read().
 */
struct gp_facts *gp_health_read(const struct gp_scope *scope, const struct gp_host *host,
				struct gpupod_error *error);

/* Likewise for the rest, on top of `facts`. It opens files that the user names: call it as them. */
struct gp_facts *gp_health_read_as_user(const struct gp_scope *scope, const struct gp_host *host,
					const struct gp_facts *facts, struct gpupod_error *error);

/* A pure function. It fills `findings`, for gp_findings_free() whether or not it succeeds. */
bool gp_health_judge(const struct gp_scope *scope, const struct gp_facts *facts,
		     struct gp_findings *findings, struct gpupod_error *error);

/* Adds what one check finds, unless the site skips it. It must need no reading of the user's. */
void gp_health_judge_one(const char *id, const struct gp_scope *scope, const struct gp_facts *facts,
			 struct gp_findings *findings);

/* Whether skip_checks lists the id. */
bool gp_health_is_skipped(const struct gp_scope *scope, const char *id);

/* Whether a check has that id, in any letter case. */
bool gp_health_has_check(struct gp_span id);

#endif
