#include "cli/config/site_checks.h"

#include <string.h>

#include "cluster/ask.h"
#include "cluster/slurm_abi.h"
#include "common/health/health.h"
#include "common/node/out_of_service.h"

static struct gp_mismatch finding(const char *id, enum gp_severity severity,
				  const struct gp_pod *pod, const char *fix)
{
	return (struct gp_mismatch){id, severity, pod ? pod->name : NULL, NULL, fix};
}

static void check_pod_choices(const struct gp_site *site, const struct gp_pod *pod,
			      struct gp_mismatches *found)
{
	const struct gp_pod_config *const keys = pod->config;

	if (!pod->hardware)
		gp_mismatches_add(
			found,
			finding("no-pod", GP_SEVERITY_FAIL, pod,
				"add the pod's name to its nodes' Features= in slurm.conf, or name "
				"the feature that they have as [pod FEATURE]"),
			"no node with GPUs has the feature %s, so its rules apply to no job",
			pod->name);
	if (keys->mode == GP_MODE_AUDIT)
		gp_mismatches_add(found,
				  finding("audit", GP_SEVERITY_NOTE, pod,
					  "set mode = enforce once the log looks right"),
				  "it is in audit mode, so jobs can split its nodes");
	if (keys->partial_nodes == GP_PARTIAL_WARN)
		gp_mismatches_add(
			found,
			finding("partial-nodes", GP_SEVERITY_NOTE, pod,
				"set partial_nodes = reject or complete"),
			"partial_nodes = warn, so the jobs that name it can split its nodes");
	if (!site->snapshot->enforces_accounting_limits)
		return;
	if (keys->exclusive)
		gp_mismatches_add(
			found,
			finding("accounting-limits", GP_SEVERITY_WARN, pod,
				"set exclusive = no, unless every limit on CPUs, memory and "
				"billing allows whole nodes"),
			"Slurm enforces accounting limits, which gpupod cannot see, and with "
			"exclusive = yes a job that is given all CPUs of its nodes may exceed one");
	if (keys->nic_gres || keys->partial_nodes == GP_PARTIAL_COMPLETE)
		gp_mismatches_add(
			found,
			finding("accounting-gres", GP_SEVERITY_WARN, pod,
				"see that every limit on GRES allows what whole nodes have"),
			"Slurm enforces accounting limits, which gpupod cannot see, and the GRES "
			"that nic_gres or partial_nodes = complete add to a job may exceed one");
}

static void check_plugins(const struct gp_snapshot *snapshot, struct gp_mismatches *found)
{
	const char *rest = snapshot->submit_plugins;
	bool loaded = false;

	for (struct gp_span name; !loaded && gp_list_next(&rest, &name);)
		loaded =
			gp_span_equals(name, "gpupod") || gp_span_equals(name, "job_submit/gpupod");
	if (!loaded)
		gp_mismatches_add(
			found,
			finding("job-submit-plugin", GP_SEVERITY_WARN, NULL,
				"add gpupod to JobSubmitPlugins in slurm.conf"),
			"slurmctld has not loaded the plugin, so no rule applies to any job");
	else if (!gp_list_is_empty(rest))
		gp_mismatches_add(found,
				  finding("plugin-order", GP_SEVERITY_WARN, NULL,
					  "put gpupod last in JobSubmitPlugins"),
				  "JobSubmitPlugins has %s after gpupod, and what that changes in "
				  "a job is not judged",
				  rest + strspn(rest, ", "));
	if (!strstr(snapshot->select_type, "cons_tres"))
		gp_mismatches_add(
			found,
			finding("select-type", GP_SEVERITY_WARN, NULL,
				"set SelectType=select/cons_tres"),
			"the rules are made for select/cons_tres, and this cluster has %s",
			snapshot->select_type);
}

static void check_what_slurm_hides(const struct gp_snapshot *snapshot, struct gp_mismatches *found)
{
	if (snapshot->hidden_count > GP_HIDDEN_NODES_PER_SNAPSHOT)
		gp_mismatches_add(
			found,
			finding("hidden-nodes", GP_SEVERITY_WARN, NULL,
				"add cloud to PrivateData in slurm.conf"),
			"Slurm hides %zu powered-down nodes, which gpupod must ask for one by one, "
			"so a change to one by `scontrol update` can take minutes to count",
			snapshot->hidden_count);
	if (strstr(snapshot->topology_plugin, "tree") ||
	    (strstr(snapshot->topology_plugin, "block") && !GP_SLURM_HAS_SEGMENTS))
		gp_mismatches_add(found,
				  finding("topology", GP_SEVERITY_NOTE, NULL,
					  "see that topology.conf joins all nodes of each pod"),
				  "gpupod does not read %s, and takes it that any nodes of a pod "
				  "can run a job together",
				  snapshot->topology_plugin);
}

static void check_updates(const struct gp_config *config, struct gp_mismatches *found)
{
	if (config->submit.updates == GP_UPDATES_ALLOW)
		gp_mismatches_add(
			found, finding("updates", GP_SEVERITY_WARN, NULL, "delete the key"),
			"updates = allow, so any user can split a pod node with `scontrol update`");
	else if (!GP_SLURM_SHOWS_JOBS)
		gp_mismatches_add(found,
				  finding("updates-unseen", GP_SEVERITY_NOTE, NULL,
					  "gpupod sees the job on Slurm 22.05, 24.11 and 26.05"),
				  "on this release of Slurm an update is judged without its job, "
				  "so some harmless ones are refused");
}

static void add_unknown(const struct gp_identity_list *list, const char *kind,
			struct gp_mismatches *found)
{
	for (size_t i = 0; i < list->count; i++) {
		if (!list->sorted[i].known)
			gp_mismatches_add(
				found,
				finding("exempt-unknown", GP_SEVERITY_WARN, NULL,
					"users go in exempt_users, and groups in exempt_groups, "
					"each by its plain name or number"),
				"exempt_%ss: no such %s: %s", kind, kind, list->sorted[i].name);
	}
}

static void check_exemptions(const struct gp_submit_config *keys, struct gp_mismatches *found)
{
	struct gp_identities *const identities =
		gp_identities_look_up(keys->exempt_users, keys->exempt_groups, NULL);

	found->failed |= !identities;
	if (!identities)
		return;
	add_unknown(&identities->users, "user", found);
	add_unknown(&identities->groups, "group", found);
	if (keys->exempt_users || keys->exempt_groups)
		gp_mismatches_add(found,
				  finding("exempt", GP_SEVERITY_NOTE, NULL,
					  "keep exempt_users and exempt_groups short"),
				  "the jobs of exempt users can split pod nodes");
	gp_identities_free(identities);
}

static void check_skipped_ids(const struct gp_node_config *node, struct gp_mismatches *found)
{
	const char *rest = node->skip_checks;

	for (struct gp_span id; gp_list_next(&rest, &id);) {
		if (!gp_health_has_check(id))
			gp_mismatches_add(
				found,
				(struct gp_mismatch){.id = "skip-checks",
						     .severity = GP_SEVERITY_FAIL,
						     .fix = "give an id that `gpupod check` shows"},
				"[node] skip_checks: there is no check '%.*s'", GP_SPAN(id));
	}
}

static bool has_node(const struct gp_snapshot *snapshot, struct gp_span name)
{
	for (size_t i = 0; i < snapshot->node_count; i++) {
		if (gp_span_equals_ignoring_case(name, snapshot->nodes[i].name))
			return true;
	}
	return gp_span_equals(name, GP_EVERY_NODE);
}

/* No node can tell that an item's name is nobody's. */
static void check_out_of_service(const struct gp_site *site, enum gp_part_kind kind,
				 struct gp_mismatches *found)
{
	const char *const fix = "correct the item, which does nothing";
	const char *const key = gp_out_of_service_keys[kind];
	const char *rest = gp_config_node_key(site->config, key);
	struct gp_out_of_service_item item;
	struct gpupod_error error;

	for (struct gp_span text; gp_list_next(&rest, &text);) {
		if (!gp_out_of_service_parse(text, kind, &item, &error))
			gp_mismatches_add(found,
					  finding("out-of-service", GP_SEVERITY_FAIL, NULL, fix),
					  "[node] %s: %s", key, error.message);
		else if (!has_node(site->snapshot, item.node))
			gp_mismatches_add(found,
					  finding("out-of-service", GP_SEVERITY_WARN, NULL, fix),
					  "[node] %s: slurmctld shows no node '%.*s'", key,
					  GP_SPAN(item.node));
	}
}

void gp_check_site(const struct gp_site *site, struct gp_mismatches *found)
{
	for (size_t i = 0; i < site->config->pod_count; i++)
		check_pod_choices(site, &site->pods[i], found);
	check_plugins(site->snapshot, found);
	check_what_slurm_hides(site->snapshot, found);
	check_updates(site->config, found);
	check_exemptions(&site->config->submit, found);
	check_skipped_ids(&site->config->node, found);
	for (enum gp_part_kind kind = 0; kind < GP_PART_KINDS; kind++)
		check_out_of_service(site, kind, found);
}
