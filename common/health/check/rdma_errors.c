/* rdma-errors: whether a rail's link goes down or corrupts data. No launch is told of it. */
#include <sys/param.h>

#include "common/health/check.h"
#include "common/health/read/counters.h"

/* A rise since an older sample may itself be old. */
#define RECENT_S 7200

#define MEND                                                                                       \
	"reseat or replace the cable, and check the switch's port; in a cloud, replace the node"

static const struct gp_cause failing = GP_QUIET(FAIL, MEND);
static const struct gp_cause rising = GP_QUIET(WARN, "if it goes on, " MEND);
static const struct gp_cause many = GP_QUIET(
	WARN, "they may be old: run `gpupod check` as root on the node, now and in half an hour");

/* Mildest first. */
enum verdict {
	HARMLESS,
	MANY,
	RISING,
	FAILING,
};

struct trend {
	enum verdict verdict;
	uint64_t rise;
	unsigned span_s;
};

static bool reaches(uint64_t count, unsigned threshold)
{
	return threshold && count >= threshold;
}

static bool has_stopped(const struct gp_counter *counter, uint64_t total)
{
	return counter->ceiling && (total == counter->ceiling || total == UINT32_MAX);
}

static enum verdict judge_rise(const struct gp_counter *counter, uint64_t rise, unsigned span_s)
{
	const uint64_t hourly = gp_hourly_rise(rise, span_s);

	if (span_s <= RECENT_S && reaches(hourly, counter->failing_rise))
		return FAILING;
	return reaches(hourly, counter->warning_rise) ? RISING : HARMLESS;
}

static struct trend find_trend(const struct gp_port_counters *counters, unsigned index)
{
	const struct gp_counter *const counter = &gp_counters[index];
	const uint64_t total = counters->now.values[index];
	struct trend worst = {0};
	bool watched = false;

	for (unsigned i = 0; i < GP_SAMPLE_COUNT; i++) {
		const struct gp_sample *const sample = &counters->earlier[i];
		const uint64_t then = sample->counts.values[index];

		/* A counter that has fallen was reset. */
		if (!(sample->counts.known & gp_bit(index)) || then > total)
			continue;

		const enum verdict verdict = judge_rise(counter, total - then, sample->age_s);
		if (verdict > worst.verdict)
			worst = (struct trend){verdict, total - then, sample->age_s};
		watched |= sample->age_s >= GP_SAMPLE_PERIOD_S;
	}
	if (worst.verdict == HARMLESS && !watched && !has_stopped(counter, total) &&
	    reaches(total, counter->warning_total))
		worst.verdict = MANY;
	return worst;
}

static void describe(const struct gp_counter *counter, uint64_t total, struct trend trend,
		     struct gp_text *text)
{
	gp_text_separate(text, "; ");
	if (trend.verdict >= RISING)
		gp_text_add(text, "%s rose by %ju, to %ju, within %u min", counter->name,
			    (uintmax_t)trend.rise, (uintmax_t)total, trend.span_s / 60 + 1);
	else
		gp_text_add(text, "%s is %ju%s", counter->name, (uintmax_t)total,
			    has_stopped(counter, total) ? ", and counts no more until it is reset"
							: "");
}

static void judge_counters(const char *rail, const struct gp_port_counters *counters,
			   struct gp_findings *findings)
{
	static const struct gp_cause *const causes[] = {
		[HARMLESS] = &gp_fine, [MANY] = &many, [RISING] = &rising, [FAILING] = &failing};
	enum verdict worst = HARMLESS;
	struct gp_text text = {0};

	gp_for_each_bit (i, counters->now.known)
		worst = MAX(worst, find_trend(counters, i).verdict);
	gp_for_each_bit (i, counters->now.known) {
		const struct trend trend = find_trend(counters, i);

		if (counters->now.values[i] && trend.verdict == worst)
			describe(&gp_counters[i], counters->now.values[i], trend, &text);
	}
	if (worst == HARMLESS && counters->unreadable)
		gp_found(findings, &gp_unreadable, rail, "its counter %s cannot be read",
			 gp_counters[gp_mask_first(counters->unreadable)].name);
	else
		gp_found(findings, causes[worst], rail, "%s",
			 text.length ? text.data : "no errors");
	gp_text_free(&text);
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	if (scope->at_launch || !gp_require_rails(scope, findings))
		return;
	gp_for_each_rail (i, scope) {
		const struct gp_port *const port = &scope->node->ports.items[i];
		const struct gp_port_counters *const counters = &gp_counter_facts(facts)[i];
		const struct gp_subject rail = gp_port_subject(port);

		if (port->state == GP_PORT_DOWN)
			gp_found(findings, &gp_not_applicable, rail.text, "the rail is down");
		else if (counters->now.known || counters->unreadable)
			judge_counters(rail.text, counters, findings);
		else if (counters->has_folder)
			gp_found(findings, &gp_not_applicable, rail.text,
				 "its driver counts no errors of the link");
		else
			gp_found(findings, &gp_unreadable, rail.text,
				 "its counters cannot be read");
	}
}

const struct gp_check gp_rdma_errors_check = {
	.id = "rdma-errors",
	.concern = GP_RAILS,
	.readings = {&gp_counters_reading},
	.judge = judge,
};
