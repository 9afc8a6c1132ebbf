#include "common/health/site_items.h"

#include <stdio.h>

#include "common/health/check.h"
#include "common/node/out_of_service.h"

static const struct gp_cause wrong_item = GP_QUIET(WARN, "correct the item, which does nothing");

static void find_malformed(const struct gp_node *node, enum gp_part_kind kind,
			   struct gp_findings *findings)
{
	const char *cursor = node->out_of_service.lists[kind];
	struct gp_out_of_service_item item;
	struct gpupod_error error;

	for (struct gp_span text; gp_list_next(&cursor, &text);) {
		if (!gp_out_of_service_parse(text, kind, &item, &error))
			gp_found(findings, &wrong_item, gp_out_of_service_keys[kind], "%s",
				 error.message);
	}
}

static void list_parts(const struct gp_node *node, enum gp_part_kind kind,
		       struct gp_findings *findings)
{
	const char *const key = gp_out_of_service_keys[kind];
	const char *cursor = NULL;

	for (struct gp_span part; gp_out_of_service_next(node, kind, &cursor, &part);) {
		const enum gp_presence presence = gp_part_presence(node, part);
		const bool is_gpu = presence == GP_PART_IS_GPU;
		struct gp_subject name;

		snprintf(name.text, sizeof(name.text), "%.*s", GP_SPAN(part));
		if (presence == GP_PART_ABSENT)
			gp_found(findings, &gp_not_applicable, name.text,
				 "listed in %s; the node has no such part, and may lack one", key);
		else if (is_gpu != (kind == GP_PART_GPU))
			gp_found(findings, &wrong_item, name.text, "listed in %s, but it is %s",
				 key, is_gpu ? "a GPU" : "a network adapter");
		else
			gp_found(findings, &gp_not_applicable, name.text, "listed in %s", key);
	}
}

void gp_judge_site_items(const struct gp_scope *scope, struct gp_findings *findings)
{
	findings->check = "out-of-service";
	gp_for_each_bit (i, scope->node->driver.excluded)
		gp_found(findings, &gp_not_applicable, gp_gpu_subject(scope, i).text,
			 "the driver excludes this GPU");
	for (enum gp_part_kind kind = 0; kind < GP_PART_KINDS; kind++) {
		find_malformed(scope->node, kind, findings);
		list_parts(scope->node, kind, findings);
	}
}
