#include <stdlib.h>

#include "common/health/health.h"
#include "common/launch/handles.h"
#include "common/node/out_of_service.h"

struct entry {
	struct gpupod_finding finding;
	struct gp_text summary;
};

struct gpupod_findings {
	struct gp_findings found;
	struct entry *entries;
};

static bool make_entries(struct gpupod_findings *findings)
{
	const struct gp_findings *const found = &findings->found;
	bool good = (findings->entries = calloc(found->count + 1, sizeof(*findings->entries)));

	for (size_t i = 0; good && i < found->count; i++) {
		const struct gp_finding *const item = &found->items[i];
		struct entry *const entry = &findings->entries[i];

		if (gp_findings_is_first(found, i))
			gp_findings_describe(found, i, &entry->summary);
		entry->finding = (struct gpupod_finding){
			.status = item->cause->status,
			.check = item->check,
			.subject = item->subject,
			.detail = item->detail,
			.fix = item->cause->fix,
			.summary = entry->summary.data,
		};
		good = !entry->summary.failed;
	}
	return good;
}

/* `prepared` is what the launcher has read, or NULL. */
static bool read_and_judge(const struct gp_scope *scope, const struct gp_host *host,
			   const struct gp_facts *prepared, struct gp_findings *found,
			   struct gpupod_error *error)
{
	struct gp_facts *const late = prepared ? NULL : gp_health_read(scope, host, error);
	struct gp_facts *const all =
		prepared || late
			? gp_health_read_as_user(scope, host, late ? late : prepared, error)
			: NULL;
	const bool judged = all && gp_health_judge(scope, all, found, error);

	gp_facts_free(all);
	gp_facts_free(late);
	return judged;
}

static struct gpupod_findings *check(const struct gp_scope *scope, const struct gp_host *host,
				     const struct gp_facts *prepared, struct gpupod_error *error)
{
	struct gpupod_findings *const findings = gp_handle_new(sizeof(*findings), error);

	/* A bare layout has nothing to check. */
	if (findings &&
	    (scope->node->source == GP_NODE_XML ||
	     read_and_judge(scope, host, prepared, &findings->found, error)) &&
	    (make_entries(findings) || gp_fail_memory(error)))
		return findings;
	gpupod_findings_free(findings);
	return NULL;
}

struct gpupod_findings *gpupod_node_check(const struct gpupod_node *node, char *const environment[],
					  struct gpupod_error *error)
{
	const struct gpupod_config *const config = node->config;
	struct gp_user user;

	if (!gp_node_can_be_checked(node, error) ||
	    !gp_user_read(&user, environment, node->hardware, &config->host, NULL, error))
		return NULL;

	const struct gp_scope scope = gp_scope_whole_node(&config->keys, node->hardware, &user);
	struct gpupod_findings *const findings = check(&scope, &config->host, NULL, error);
	gp_user_free(&user);
	return findings;
}

struct gpupod_findings *gpupod_step_check(const struct gpupod_step *step,
					  struct gpupod_error *error)
{
	struct gp_scope scope = gp_step_scope(step);

	scope.gpus &= gp_gpus_in_service(step->node);

	struct gpupod_findings *const findings = check(&scope, &step->host, step->facts, error);
	gp_note_gpus(step->watch.notes, step->gpus);
	if (findings)
		gp_note_findings(step->watch.notes, &findings->found);
	return findings;
}

const struct gpupod_finding *gpupod_findings_get(const struct gpupod_findings *findings,
						 size_t index)
{
	return index < findings->found.count ? &findings->entries[index].finding : NULL;
}

void gpupod_findings_free(struct gpupod_findings *findings)
{
	if (!findings)
		return;
	for (size_t i = 0; findings->entries && i < findings->found.count; i++)
		gp_text_free(&findings->entries[i].summary);
	free(findings->entries);
	gp_findings_free(&findings->found);
	free(findings);
}
