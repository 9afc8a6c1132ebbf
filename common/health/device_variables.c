#include "common/health/device_variables.h"

#include "common/health/check.h"
#include "common/health/nccl_paths.h"
#include "common/health/read/interfaces.h"

#define VALUE "'%.100s'"
#define UNSET "unset it, and gpupod names each node's own rails"

static const struct gp_cause no_device = GP_TOLD(FAIL, UNSET);
static const struct gp_cause no_device_needed = GP_TOLD(WARN, UNSET);
static const struct gp_cause mixed_link_layers = GP_TOLD(WARN, UNSET);
static const struct gp_cause unused_link_layer = GP_QUIET(WARN, UNSET);
static const struct gp_cause no_rail = GP_TOLD(WARN, UNSET);
static const struct gp_cause stray_entry = GP_TOLD(WARN, UNSET);

static const struct list {
	const char *variable;
	enum gp_dialect dialect;
} lists[] = {
	{"NCCL_IB_HCA", GP_DIALECT_NCCL},
	{"NVSHMEM_HCA_LIST", GP_DIALECT_NVSHMEM},
	{"UCX_NET_DEVICES", GP_DIALECT_UCX},
};

/* What a list selects, of the ports that are not down. */
struct selection {
	unsigned ports;
	unsigned rails;
	unsigned rails_left_out;
	gp_mask link_layers;
	const struct gp_device_list_entry *stray; /* the first that matches nothing, or NULL */
};

static bool matches_anything(const struct gp_device_list *devices, unsigned entry,
			     const struct gp_ports *ports)
{
	for (unsigned i = 0; i < ports->count; i++) {
		if (gp_device_list_entry_matches(devices, entry, ports->items[i].device,
						 ports->items[i].number))
			return true;
	}
	return false;
}

static struct selection select_ports(const struct gp_scope *scope,
				     const struct gp_device_list *devices)
{
	const struct gp_ports *const ports = &scope->node->ports;
	struct selection selection = {0};

	for (unsigned i = 0; i < ports->count; i++) {
		const struct gp_port *const port = &ports->items[i];

		if (port->state == GP_PORT_DOWN)
			continue;
		if (!gp_device_list_selects(devices, port->device, port->number)) {
			selection.rails_left_out += gp_scope_has_rail(scope, port);
			continue;
		}
		selection.ports++;
		selection.rails += port->role == GP_PORT_RAIL;
		if (port->link_layer != GP_LINK_UNKNOWN)
			selection.link_layers |= gp_bit(port->link_layer);
	}
	for (unsigned i = 0; i < devices->count && !devices->excludes && !selection.stray; i++) {
		if (!matches_anything(devices, i, ports))
			selection.stray = &devices->entries[i];
	}
	return selection;
}

/* NCCL opens every port on its list, but uses only those nearest to some GPU. */
static bool uses_several_link_layers(const struct gp_nccl_job *job)
{
	const struct gp_ports *const ports = &job->input.node->ports;
	struct gp_nccl_paths paths;
	gp_mask link_layers = 0;

	gp_nccl_find_paths(&job->input, &job->settings, &paths);
	for (unsigned i = 0; i < ports->count; i++) {
		if (CPU_ISSET(i, &paths.used))
			link_layers |= gp_bit(ports->items[i].link_layer);
	}
	return gp_mask_count(link_layers) > 1;
}

static void judge_selection(const struct gp_scope *scope, const struct gp_nccl_job *job,
			    const struct list *list, const char *value, struct selection selection,
			    struct gp_findings *findings)
{
	/* UCX copes with any mix, and some sites keep it off the rails on purpose. */
	const bool for_rails = scope->multi_node && list->dialect != GP_DIALECT_UCX;
	const bool is_nccls = list->dialect == GP_DIALECT_NCCL;
	const bool mixes = for_rails && gp_mask_count(selection.link_layers) > 1;
	const char *const name = list->variable;

	if (selection.ports == 0)
		gp_found(findings, scope->multi_node ? &no_device : &no_device_needed, name,
			 VALUE " matches no active device", value);
	else if (mixes && (!is_nccls || uses_several_link_layers(job)))
		gp_found(findings, &mixed_link_layers, name,
			 VALUE " mixes InfiniBand and RoCE ports, which cannot reach each other",
			 value);
	else if (for_rails && selection.rails == 0 && selection.rails_left_out)
		gp_found(findings, &no_rail, name, VALUE " selects none of the GPUs' rails", value);
	else if (scope->multi_node && selection.stray && selection.rails_left_out)
		gp_found(findings, &stray_entry, name,
			 "its entry '%.*s' matches no device, and it leaves out %u of the rails",
			 GP_SPAN(selection.stray->name), selection.rails_left_out);
	else if (is_nccls && gp_find_harm(scope, job, GP_NCCL_IB_HCA, findings))
		return;
	else if (mixes)
		gp_found(findings, &unused_link_layer, name,
			 VALUE " mixes InfiniBand and RoCE ports, though NCCL prefers the rails",
			 value);
	else
		gp_found(findings, &gp_fine, name, VALUE " selects %u active ports", value,
			 selection.ports);
}

static bool is_ignored(const struct gp_scope *scope, const struct gp_nccl_job *job,
		       const struct list *list, const char *value)
{
	const struct gp_port *const rail = gp_scope_first_rail(scope);

	if (scope->node->ports.count == 0 && !scope->multi_node)
		return true;
	if (list->dialect == GP_DIALECT_UCX)
		return strchr(value, '[') != NULL; /* a range, which only the latest UCX reads */
	if (rail && rail->link_layer == GP_LINK_EFA)
		return true;
	return list->dialect == GP_DIALECT_NCCL && !gp_nccl_tries_verbs(&job->settings);
}

void gp_judge_device_variables(const struct gp_scope *scope, const struct gp_facts *facts,
			       struct gp_findings *findings)
{
	struct gp_nccl_job job;

	gp_nccl_job_judge(scope, facts, &job);
	for (size_t i = 0; i < GP_LENGTH(lists); i++) {
		const struct list *const list = &lists[i];
		const char *const value = gp_scope_chosen(scope, list->variable);
		struct gp_device_list devices;

		if (!value || is_ignored(scope, &job, list, value))
			continue;
		gp_device_list_parse(value, list->dialect, &devices);

		const char *const interface =
			list->dialect == GP_DIALECT_UCX
				? gp_interfaces_select(gp_interfaces_facts(facts), &devices)
				: NULL;
		if (interface)
			gp_found(findings, &gp_fine, list->variable, VALUE " selects %s", value,
				 interface);
		else if (list->dialect == GP_DIALECT_UCX && !gp_interfaces_facts(facts)->known &&
			 select_ports(scope, &devices).ports == 0)
			gp_found(findings, &gp_unreadable, list->variable,
				 "the interfaces cannot be listed");
		else
			judge_selection(scope, &job, list, value, select_ports(scope, &devices),
					findings);
	}
}
