#include "cli/monitor/examine.h"

#include <stdlib.h>

#include "common/health/check.h"
#include "common/health/health.h"
#include "common/health/read/nvml.h"
#include "common/health/read/uverbs.h"

static void pack(const char *check, const char *subject, enum gpupod_status status,
		 const char *detail, struct gp_text *packed)
{
	struct gp_result result = {.status = status};

	gp_copy_string(result.part.check, sizeof(result.part.check), check);
	gp_copy_string(result.part.subject, sizeof(result.part.subject), subject);
	gp_copy_string(result.detail, sizeof(result.detail), detail);
	gp_text_append(packed, (const char *)&result, sizeof(result));
}

#define GP_CHECK(name) extern const struct gp_check gp_##name##_check;
#include "check_list.h"
#undef GP_CHECK

static const struct gp_check *const checks[] = {
#define GP_CHECK(name) &gp_##name##_check,
#include "check_list.h" /* NOLINT(readability-duplicate-include) */
};

/* A timer's service may have a device cgroup, which says nothing about the jobs'. */
static bool is_own_filter(const struct gp_finding *finding, const struct gp_scope *scope,
			  const struct gp_facts *facts)
{
	if (finding->check != gp_rdma_access_check.id)
		return false;
	gp_for_each_rail (i, scope) {
		if (strcmp(finding->subject, gp_port_subject(&scope->node->ports.items[i]).text) ==
		    0)
			return gp_uverbs_access(scope->node, facts, i) == GP_ACCESS_FILTERED;
	}
	return false;
}

static enum gpupod_status status_of(const struct gp_finding *finding, const struct gp_scope *scope,
				    const struct gp_facts *facts)
{
	/* That check judges the limit of its own process. */
	if (gp_health_is_skipped(scope, finding->check) || finding->check == gp_memlock_check.id)
		return GPUPOD_SKIPPED;
	/* Without its ports a node seems to have no rails, and so no use for their checks. */
	if (finding->cause->status == GPUPOD_SKIPPED && scope->node->ports_stalled.message[0])
		return GPUPOD_UNKNOWN;
	return is_own_filter(finding, scope, facts) ? GPUPOD_UNKNOWN : finding->cause->status;
}

static bool ask_nvml(struct gp_child *child, const void *scope, void *result,
		     struct gpupod_error *error)
{
	(void)child;
	(void)error;
	gp_nvml_reading.read(scope, result);
	return true;
}

static void read_nvml(const struct gp_run *run, const struct gp_scope *scope,
		      struct gp_nvml_facts *nvml)
{
	const struct gp_child_work work = {
		.first = {"NVML", 0, gp_run_time_left(run, GP_NVML_MS, UINT_MAX)},
		.run = ask_nvml,
		.input = scope,
		.result_size = sizeof(*nvml),
	};
	struct gpupod_error error;

	if (gp_child_run(NULL, &work, nvml, NULL, &error) == GP_CHILD_DONE)
		return;
	*nvml = (struct gp_nvml_facts){.state = GP_NVML_HUNG, .unreached = scope->gpus};
	gp_copy_string(nvml->problem, sizeof(nvml->problem), error.message);
}

/*
 * As gp_health_read(), but NVML comes last and gets only the time that is left. Its own limit is
 * longer than the monitor's, and it must not hide a dead rail.
 */
static const struct gp_facts *read_node(const struct gp_run *run, const struct gp_scope *scope,
					struct gpupod_error *error)
{
	struct gp_facts *const facts = gp_facts_new(NULL);
	bool needs_nvml = false;
	bool good = facts;

	for (size_t i = 0; i < GP_LENGTH(checks); i++) {
		const bool is_wanted = !gp_health_is_skipped(scope, checks[i]->id);

		for (size_t j = 0; good && j < GP_MAX_CHECK_READINGS; j++) {
			const struct gp_reading *const reading = checks[i]->readings[j];

			needs_nvml |= is_wanted && reading == &gp_nvml_reading;
			if (reading && reading->by == GP_LAUNCHER)
				good = gp_facts_add(facts, reading,
						    is_wanted && reading != &gp_nvml_reading);
		}
	}
	if (!(good ? gp_facts_read(facts, scope, &run->config->host, error)
		   : gp_fail_memory(error)))
		return NULL;
	if (needs_nvml)
		read_nvml(run, scope, (struct gp_nvml_facts *)gp_nvml_facts(facts));
	return facts;
}

/* In a child, which frees nothing. The user has no variable, home folder or nccl.conf. */
static bool open_and_judge(struct gp_child *child, const void *input, void *result,
			   struct gpupod_error *error)
{
	const struct gp_run *const run = input;
	const struct gp_host *const host = &run->config->host;
	const struct gpupod_node *const node = gpupod_node_open(run->config, error);
	struct gp_findings findings;
	struct gp_user user;

	(void)result;
	if (!node || !gp_node_can_be_checked(node, error) ||
	    !gp_user_read(&user, NULL, node->hardware, host, NULL, error))
		return false;

	const struct gp_scope scope =
		gp_scope_whole_node(&run->config->keys, node->hardware, &user);
	const struct gp_facts *facts = read_node(run, &scope, error);

	facts = facts ? gp_health_read_as_user(&scope, host, facts, error) : NULL;
	if (!facts || !gp_health_judge(&scope, facts, &findings, error))
		return false;
	for (size_t i = 0; i < findings.count; i++) {
		const struct gp_finding *const finding = &findings.items[i];

		pack(finding->check, finding->subject, status_of(finding, &scope, facts),
		     finding->detail, gp_child_text(child));
	}
	return true;
}

bool gp_examine(const struct gp_run *run, struct gp_results *results, struct gpupod_error *error)
{
	const struct gp_child_work work = {
		.first = {"the node", 0, gp_run_time_left(run, GP_CHECKS_MS, UINT_MAX)},
		.run = open_and_judge,
		.input = run,
	};
	struct gp_text packed = {0};
	const bool done = gp_child_run(NULL, &work, NULL, &packed, error) == GP_CHILD_DONE;

	if (!done) {
		gp_text_free(&packed);
		for (size_t i = 0; i < GP_LENGTH(checks); i++)
			pack(checks[i]->id, GP_WHOLE_NODE, GPUPOD_UNKNOWN, "", &packed);
	}
	*results =
		(struct gp_results){(void *)packed.data, packed.length / sizeof(struct gp_result)};
	return done || gp_fail(error, "the node was not checked: %s", error->message);
}
