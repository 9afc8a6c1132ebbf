#include "common/health/check.h"
#include "common/health/health.h"
#include "common/watch/changes.h"

#define MEND "have the cable and the switch's port checked"

static const struct gp_cause stays_down = GP_TOLD(FAIL, MEND);
static const struct gp_cause flapped = GP_TOLD(WARN, MEND);
static const struct gp_cause damaged = GP_TOLD(WARN, "if it goes on, " MEND);
static const struct gp_cause retried =
	GP_TOLD(WARN, "look for congestion, or for a fault on another of the job's nodes");

static void judge_losses(const char *rail, const struct gp_link_sample *link,
			 struct gp_findings *findings)
{
	const uint64_t downs = link->errors.values[GP_LINK_DOWNED];

	if (link->state == GP_PORT_DOWN)
		gp_found(findings, &stays_down, rail, "the link went down, and is still down");
	else if (downs == 1)
		gp_found(findings, &flapped, rail, "the link went down once");
	else
		gp_found(findings, &flapped, rail, "the link went down %ju times",
			 (uintmax_t)downs);
}

static void judge_errors(const char *rail, const struct gp_counts *rises, uint64_t span_s,
			 struct gp_findings *findings)
{
	struct gp_text text = {0};
	bool blames_link = false;

	gp_for_each_bit (i, rises->known & ~gp_bit(GP_LINK_DOWNED)) {
		const struct gp_counter *const counter = &gp_counters[i];

		if (gp_hourly_rise(rises->values[i], span_s) < counter->warning_rise)
			continue;
		gp_text_separate(&text, ", ");
		gp_text_add(&text, "%s rose by %ju", counter->name, (uintmax_t)rises->values[i]);
		/* Timeouts and drops have no total that counts, as they have other causes too. */
		blames_link |= counter->warning_total > 0;
	}
	if (text.length)
		gp_found(findings, blames_link ? &damaged : &retried, rail, "%s", text.data);
	gp_text_free(&text);
}

void gp_changes_judge_links(const struct gp_scope *scope, struct gp_changes *changes)
{
	struct gp_findings *const findings = &changes->findings;

	gp_for_each_rail (i, scope) {
		const struct gp_link_sample *const link = &changes->links.rails[i];
		const struct gp_subject rail = gp_port_subject(&scope->node->ports.items[i]);
		/* The errors of a link that went down follow from that. */
		const bool went_down = link->errors.values[GP_LINK_DOWNED] > 0;

		findings->check = went_down ? "rdma-port" : "rdma-errors";
		if (gp_health_is_skipped(scope, findings->check))
			continue;
		if (went_down)
			judge_losses(rail.text, link, findings);
		else
			judge_errors(rail.text, &link->errors, changes->span_ms / 1000, findings);
	}
}
