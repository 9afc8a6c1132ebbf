#include "common/health/health.h"

#include "common/health/check.h"
#include "common/health/site_items.h"

/* The build makes this file from the list in local.mk, with a line GP_CHECK(NAME) for each. */
#define GP_CHECK(name) extern const struct gp_check gp_##name##_check;
#include "check_list.h"
#undef GP_CHECK

static const struct gp_check *const checks[] = {
#define GP_CHECK(name) &gp_##name##_check,
#include "check_list.h" /* NOLINT(readability-duplicate-include) */
};

static const struct gp_cause no_such_check = GP_QUIET(UNKNOWN, "correct the id, or take it out");

static bool is_concerned(const struct gp_scope *scope, enum gp_concern concern)
{
	if (scope->only_cuda)
		return concern == GP_CUDA;
	switch (concern) {
	case GP_CUDA:
	case GP_ANY_STEP:
		return true;
	case GP_PEERS:
		return scope->multi_gpu;
	case GP_COMMUNICATION:
		return scope->multi_gpu || scope->multi_node;
	case GP_MULTI_NODE:
		return scope->multi_node;
	case GP_RAILS:
		return scope->multi_node && gp_scope_has_rdma(scope);
	}
	return false;
}

bool gp_health_is_skipped(const struct gp_scope *scope, const char *id)
{
	const char *cursor = scope->config->node.skip_checks;

	for (struct gp_span skipped; gp_list_next(&cursor, &skipped);) {
		if (gp_span_equals_ignoring_case(skipped, id))
			return true;
	}
	return false;
}

static bool is_wanted(const struct gp_scope *scope, const struct gp_check *check)
{
	return !gp_health_is_skipped(scope, check->id) &&
	       (!scope->at_launch || is_concerned(scope, check->concern));
}

bool gp_health_has_check(struct gp_span id)
{
	for (size_t i = 0; i < GP_LENGTH(checks); i++) {
		if (gp_span_equals_ignoring_case(id, checks[i]->id))
			return true;
	}
	return false;
}

/* The launcher's readings if there are no `earlier` facts, and else the user's. */
static struct gp_facts *read_facts(const struct gp_scope *scope, const struct gp_host *host,
				   const struct gp_facts *earlier, struct gpupod_error *error)
{
	struct gp_facts *const facts = gp_facts_new(earlier);
	bool good = facts;

	for (size_t i = 0; i < GP_LENGTH(checks); i++) {
		for (size_t j = 0; good && j < GP_MAX_CHECK_READINGS; j++) {
			const struct gp_reading *const reading = checks[i]->readings[j];

			if (reading && (reading->by == GP_LAUNCHER) == !earlier)
				good = gp_facts_add(facts, reading, is_wanted(scope, checks[i]));
		}
	}
	if (good ? gp_facts_read(facts, scope, host, error) : gp_fail_memory(error))
		return facts;
	gp_facts_free(facts);
	return NULL;
}

struct gp_facts *gp_health_read(const struct gp_scope *scope, const struct gp_host *host,
				struct gpupod_error *error)
{
	struct gp_scope without_user = *scope;

	without_user.user = NULL;
	return read_facts(&without_user, host, NULL, error);
}

struct gp_facts *gp_health_read_as_user(const struct gp_scope *scope, const struct gp_host *host,
					const struct gp_facts *facts, struct gpupod_error *error)
{
	return read_facts(scope, host, facts, error);
}

static void judge(const struct gp_check *check, const struct gp_scope *scope,
		  const struct gp_facts *facts, struct gp_findings *findings)
{
	for (size_t i = 0; i < GP_MAX_CHECK_READINGS && check->readings[i]; i++) {
		const char *const failure = gp_facts_failure(facts, check->readings[i]);

		if (failure)
			gp_found(findings, &gp_unreadable, GP_WHOLE_NODE, "%s", failure);
	}
	check->judge(scope, facts, findings);
}

void gp_health_judge_one(const char *id, const struct gp_scope *scope, const struct gp_facts *facts,
			 struct gp_findings *findings)
{
	for (size_t i = 0; i < GP_LENGTH(checks); i++) {
		if (strcmp(checks[i]->id, id) == 0 && is_wanted(scope, checks[i])) {
			findings->check = checks[i]->id;
			judge(checks[i], scope, facts, findings);
		}
	}
}

static void find_mistyped_ids(const struct gp_scope *scope, struct gp_findings *findings)
{
	const char *cursor = scope->config->node.skip_checks;

	findings->check = "skip-checks";
	for (struct gp_span id; gp_list_next(&cursor, &id);) {
		if (!gp_health_has_check(id))
			gp_found(findings, &no_such_check, "skip_checks",
				 "there is no check '%.*s'", GP_SPAN(id));
	}
}

bool gp_health_judge(const struct gp_scope *scope, const struct gp_facts *facts,
		     struct gp_findings *findings, struct gpupod_error *error)
{
	*findings = (struct gp_findings){.only_told = scope->at_launch};
	for (size_t i = 0; i < GP_LENGTH(checks); i++) {
		findings->check = checks[i]->id;
		if (!is_wanted(scope, checks[i]))
			gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE,
				 "listed in skip_checks");
		else
			judge(checks[i], scope, facts, findings);
	}
	find_mistyped_ids(scope, findings);
	gp_judge_site_items(scope, findings);
	return !findings->failed || gp_fail_memory(error);
}
