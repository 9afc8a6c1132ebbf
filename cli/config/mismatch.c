#include "cli/config/mismatch.h"

#include <stdlib.h>
#include <string.h>

#include "cli/config/node_checks.h"
#include "common/words.h"

static void GP_PRINTF(3, 4)
	add(struct gp_mismatches *found, struct gp_mismatch mismatch, const char *format, ...)
{
	struct gp_mismatch *const items =
		reallocarray(found->items, found->count + 1, sizeof(*items));
	va_list arguments;

	va_start(arguments, format);
	if (items)
		found->items = items;
	if (items && vasprintf(&mismatch.detail, format, arguments) >= 0) {
		gp_make_printable(mismatch.detail);
		items[found->count++] = mismatch;
	} else {
		found->failed = true;
	}
	va_end(arguments);
}

/* Adds "NODES: detail" unless `names` is empty, and destroys the list. */
static void add_for_nodes(const struct gp_comparison *comparison, struct gp_mismatch mismatch,
			  gp_hostlist names, const char *detail)
{
	struct gp_text nodes = {0};

	mismatch.pod = comparison->pod->name;
	gp_hostlist_finish(names, &nodes);
	comparison->found->failed |= nodes.failed;
	if (nodes.length)
		add(comparison->found, mismatch, "%s: %s", nodes.data, detail);
	gp_text_free(&nodes);
}

/* Nodes that are wrong in the same way share a line. */
static void run_check(const struct gp_comparison *comparison, const struct gp_node_check *check)
{
	const size_t count = comparison->cluster->node_count;
	bool *const named = calloc(count + 1, sizeof(*named));
	struct gp_error wrong;
	struct gp_error other;

	comparison->found->failed |= !named;
	for (size_t first = 0; named && first < count; first++) {
		if (named[first] || !gp_node_fails(comparison, check, first, &wrong))
			continue;

		gp_hostlist names = slurm_hostlist_create(NULL);
		for (size_t i = first; i < count; i++) {
			if (named[i] || !gp_node_fails(comparison, check, i, &other) ||
			    strcmp(other.message, wrong.message) != 0)
				continue;
			named[i] = true;
			slurm_hostlist_push_host(names, comparison->cluster->nodes[i].name);
		}
		add_for_nodes(comparison,
			      (struct gp_mismatch){.id = check->id,
						   .severity = check->severity,
						   .fix = check->fix},
			      names, wrong.message);
	}
	free(named);
}

static void find_unknown_nodes(const struct gp_comparison *comparison)
{
	const struct gp_cluster *const cluster = comparison->cluster;
	const struct gp_hosts *const listed = &comparison->listed;
	gp_hostlist known = slurm_hostlist_create(NULL);
	gp_hostlist unknown = slurm_hostlist_create(NULL);

	for (size_t i = 0; i < cluster->node_count; i++)
		slurm_hostlist_push_host(known, cluster->nodes[i].name);
	for (size_t i = 0; i < listed->count; i++) {
		const char *const name = listed->names.data + listed->sorted[i].name;

		if (slurm_hostlist_find(known, name) < 0)
			slurm_hostlist_push_host(unknown, name);
	}
	slurm_hostlist_destroy(known);
	add_for_nodes(comparison,
		      (struct gp_mismatch){.id = "node-unknown",
					   .severity = cluster->hidden_count ? GP_SEVERITY_WARN
									     : GP_SEVERITY_FAIL,
					   .fix = cluster->hidden_count ? GP_HIDDEN_ADVICE
									: "correct `nodes`"},
		      unknown, "is in `nodes`, but slurmctld shows no such node");
}

static bool holds_listed_node(const struct gp_comparison *comparison, struct gp_span partition)
{
	const partition_info_msg_t *const partitions = comparison->cluster->partitions;
	struct gp_node_list match = {0};

	for (uint32_t i = 0; i < partitions->record_count; i++) {
		const partition_info_t *const record = &partitions->partition_array[i];

		if (record->name && gp_span_equals(partition, record->name))
			gp_hosts_match(&comparison->listed, record->nodes, &match);
	}
	return match.pods;
}

static bool compare_pod(struct gp_comparison *comparison, struct gp_error *error)
{
	const struct gp_pod *const pod = comparison->pod;
	const struct gp_mismatch no_partition = {"partition-unknown", GP_SEVERITY_FAIL, pod->name,
						 NULL, "correct `partitions`"};
	const char *cursor = pod->partitions;
	struct gp_text ranged = {0};
	uint32_t count;
	const bool valid = gp_hosts_add(&comparison->listed, pod->nodes, 0, &count, &ranged, error);

	gp_text_free(&ranged);
	if (!valid)
		return gp_fail(error, "[pod %s] on line %u: nodes: %s", pod->name, pod->line,
			       error->message);
	gp_hosts_sort(&comparison->listed);
	find_unknown_nodes(comparison);
	for (struct gp_span name; gp_list_next(&cursor, &name);) {
		if (!holds_listed_node(comparison, name))
			add(comparison->found, no_partition,
			    "Slurm has no partition %.*s that holds a node of the pod",
			    GP_SPAN(name));
	}
	for (const struct gp_node_check *check = gp_node_checks; check->id; check++)
		run_check(comparison, check);
	return true;
}

static void compare_site(const struct gp_config *config, const struct gp_cluster *cluster,
			 struct gp_mismatches *found)
{
	const char *const plugins = cluster->settings->job_submit_plugins;

	if (!config->pod_count)
		add(found,
		    (struct gp_mismatch){.id = "no-pod",
					 .severity = GP_SEVERITY_FAIL,
					 .fix = "`gpupod config init --print` shows one to add"},
		    "the file has no [pod] section, so no rule applies to any job");
	if (!gp_list_contains(plugins, "gpupod") && !gp_list_contains(plugins, "job_submit/gpupod"))
		add(found,
		    (struct gp_mismatch){.id = "job-submit-plugin",
					 .severity = GP_SEVERITY_WARN,
					 .fix = "add gpupod to JobSubmitPlugins in slurm.conf"},
		    "slurmctld has not loaded the plugin, so no rule applies to any job");
}

bool gp_mismatches_find(const struct gp_config *config, const struct gp_cluster *cluster,
			struct gp_mismatches *found, struct gp_error *error)
{
	for (size_t i = 0; i < config->pod_count; i++) {
		struct gp_comparison comparison = {
			.cluster = cluster, .pod = &config->pods[i], .found = found};
		const bool compared = compare_pod(&comparison, error);

		gp_hosts_free(&comparison.listed);
		if (!compared)
			return false;
	}
	compare_site(config, cluster, found);
	return !found->failed || gp_fail_memory(error);
}

void gp_mismatches_free(struct gp_mismatches *found)
{
	for (size_t i = 0; i < found->count; i++)
		free(found->items[i].detail);
	free(found->items);
}

const char *gp_severity_name(enum gp_severity severity)
{
	static const char *const names[] = {"note", "warn", "fail"};

	return names[severity];
}
