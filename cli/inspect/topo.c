#include <stdio.h>

#include "cli/inspect/commands.h"
#include "cli/node_options.h"
#include "cli/report.h"
#include "common/base/cpulist.h"
#include "common/health/nvlink_domain.h"
#include "common/launch/handles.h"
#include "common/topology/rails.h"

struct settings {
	struct gp_cli_node target;
	bool as_json;
};

enum option_id {
	JSON = 1,
};

static const char help[] =
	"Usage: gpupod topo [OPTION]...\n"
	"Shows the node's GPUs, NICs, NUMA nodes and NVLink.\n\n" GP_NODE_OPTIONS_HELP
	"  --json               print JSON\n";

static bool accept_option(void *context, int id, const char *value, struct gpupod_error *error)
{
	struct settings *const settings = context;

	settings->as_json |= id == JSON;
	return id == JSON || gp_cli_node_accept(&settings->target, id, value, error);
}

static void add_gpu_numbers(json_object *row, const char *key, gp_mask gpus)
{
	struct gp_text text = {0};
	cpu_set_t numbers;

	CPU_ZERO(&numbers);
	gp_for_each_bit (i, gpus)
		CPU_SET(i, &numbers);
	gp_cpulist_describe(&numbers, &text);
	gp_report_text(row, key, &text);
}

static void add_place(json_object *row, const struct gp_machine *machine,
		      const struct gp_pci_device *pci)
{
	struct gp_text text = {0};

	gp_report_string(row, "pci", pci->vendor ? gp_pci_name(pci->address).text : "");
	if (pci->vendor)
		gp_text_add(&text, "%04x:%04x", pci->vendor, pci->model);
	gp_report_text(row, "id", &text);
	gp_machine_describe_memory(machine, pci->domains, &text);
	gp_report_text(row, "numa", &text);
}

static void add_nvlink_domain(json_object *row, const struct gp_nvlink_domains *domains,
			      gp_mask gpus)
{
	const struct gp_nvlink_domain_name name = gp_nvlink_domain_name(domains, gpus);

	gp_report_string(row, "nvlink_domain", *name.text ? name.text : NULL);
}

/* The GPUs of a node are in several only where a partition of the rack divides it. */
static void print_nvlink_domains(const struct gp_nvlink_domains *domains, unsigned gpu_count)
{
	const struct gp_nvlink_domain_name shared =
		gp_nvlink_domain_name(domains, gp_mask_below(gpu_count));

	if (*shared.text) {
		printf("NVLink domain: %s\n", shared.text);
		return;
	}
	for (unsigned i = 0; i < gpu_count; i++) {
		if (gp_nvlink_domain_exists(&domains->gpus[i]))
			printf("NVLink domain of GPU %u: %s\n", i,
			       gp_nvlink_domain_name(domains, gp_bit(i)).text);
	}
}

static void add_gpu(json_object *row, const struct gp_node *node,
		    const struct gp_nvlink_domains *nvlink, unsigned index)
{
	const struct gp_gpu *const gpu = &node->machine.gpus[index];
	struct gp_text text = {0};

	gp_report_number(row, "index", index);
	add_place(row, &node->machine, &gpu->pci);
	add_gpu_numbers(row, "nvlink", gpu->island & ~gp_bit(index));
	add_nvlink_domain(row, nvlink, gp_bit(index));
	gp_rails_describe(&node->ports, gp_bit(index), &text);
	gp_report_list(row, "nics", &text);
}

static void add_nic(json_object *row, const struct gp_machine *machine, const struct gp_port *port)
{
	static const char *const roles[] = {
		[GP_PORT_UNUSED] = "unused",
		[GP_PORT_RAIL] = "rail",
		[GP_PORT_FORMER_RAIL] = "out-of-service",
	};
	struct gp_text text = {0};

	gp_port_describe(port, &text);
	gp_report_text(row, "name", &text);
	add_place(row, machine, &port->pci);
	gp_report_string(row, "link_layer", gp_link_layer_name(port->link_layer));
	gp_report_string(row, "state", gp_port_state_name(port->state));
	if (port->rate_gbps)
		gp_report_number(row, "rate_gbps", port->rate_gbps);
	gp_report_string(row, "role", roles[port->role]);
	add_gpu_numbers(row, "gpus", port->gpus);
	if (port->home_gpus)
		gp_report_string(
			row, "nearness",
			gp_nearness_name(gp_pci_nearness(
				&machine->gpus[gp_mask_first(port->home_gpus)].pci, &port->pci)));
}

static void add_domain(json_object *row, const struct gp_machine *machine, unsigned index)
{
	struct gp_text text = {0};
	cpu_set_t cpus;
	gp_mask gpus = 0;

	gp_report_number(row, "numa", machine->domains[index].numa);
	gp_report_number(row, "socket", machine->domains[index].socket);
	gp_machine_cpus(machine, gp_bit(index), &cpus);
	gp_cpulist_describe(&cpus, &text);
	gp_report_text(row, "cpus", &text);
	for (unsigned i = 0; i < machine->gpu_count; i++) {
		if (machine->gpus[i].pci.domains & gp_bit(index))
			gpus |= gp_bit(i);
	}
	add_gpu_numbers(row, "gpus", gpus);
}

static void print_node(const struct gp_node *node, bool as_json)
{
	/* clang-format off */
	static const struct gp_column gpu_columns[] = {
		{"GPU", "index"}, {"PCI", "pci"}, {"ID", "id"}, {"NUMA", "numa"},
		{"NVLINK TO", "nvlink"}, {"NICS", "nics"}, {0}};
	static const struct gp_column nic_columns[] = {
		{"NIC", "name"}, {"PCI", "pci"}, {"NUMA", "numa"}, {"LINK", "link_layer"},
		{"STATE", "state"}, {"Gb/s", "rate_gbps"}, {"ROLE", "role"}, {"GPUS", "gpus"},
		{"NEARNESS", "nearness"}, {0}};
	static const struct gp_column numa_columns[] = {
		{"NUMA", "numa"}, {"SOCKET", "socket"}, {"CPUS", "cpus"}, {"GPUS", "gpus"}, {0}};
	/* clang-format on */
	const struct gp_machine *const machine = &node->machine;
	json_object *const report = gp_report_new();
	struct gp_nvlink_domains nvlink;

	gp_nvlink_domains_ask(node, &nvlink);
	gp_report_string(report, "profile", node->profile.name);
	add_nvlink_domain(report, &nvlink, gp_mask_below(machine->gpu_count));
	json_object *const gpus = gp_report_array(report, "gpus");
	json_object *const nics = gp_report_array(report, "nics");
	json_object *const domains = gp_report_array(report, "numa_nodes");
	for (unsigned i = 0; i < machine->gpu_count; i++)
		add_gpu(gp_report_row(gpus), node, &nvlink, i);
	for (unsigned i = 0; i < node->ports.count; i++)
		add_nic(gp_report_row(nics), machine, &node->ports.items[i]);
	for (unsigned i = 0; i < machine->domain_count; i++)
		add_domain(gp_report_row(domains), machine, i);

	if (as_json) {
		gp_report_print_json(report);
	} else {
		printf("Profile: %s\n", node->profile.name);
		print_nvlink_domains(&nvlink, machine->gpu_count);
		putchar('\n');
		gp_report_print_table(gpus, gpu_columns);
		putchar('\n');
		gp_report_print_table(nics, nic_columns);
		putchar('\n');
		gp_report_print_table(domains, numa_columns);
	}
	json_object_put(report);
}

enum gp_exit gp_cli_topo(int argc, char *argv[])
{
	static const struct option options[] = {
		{"json", no_argument, NULL, JSON},
		GP_NODE_OPTIONS,
		{0},
	};
	static const struct gp_cli_syntax syntax = {
		.help = help,
		.options = options,
		.accept = accept_option,
	};
	struct settings settings = {0};
	struct gpupod_error error;
	enum gp_exit status;

	if (!gp_cli_parse(argc, argv, &syntax, &settings, &status))
		return status;
	if (gp_cli_node_open(&settings.target, &error))
		print_node(settings.target.node->hardware, settings.as_json);
	else
		status = gp_cli_refuse("%s", error.message);
	gp_cli_node_close(&settings.target);
	return status;
}
