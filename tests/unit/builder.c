#include "tests/unit/builder.h"

#include "tests/unit/support.h"

#include <stdio.h>
#include <string.h>

#include "common/base/cpulist.h"

void build_machine(struct gp_machine *machine, struct shape shape)
{
	memset(machine, 0, sizeof(*machine));
	machine->domain_count = shape.sockets * shape.domains_per_socket;
	machine->core_count = machine->domain_count * shape.cores_per_domain;
	for (unsigned i = 0; i < machine->domain_count; i++) {
		machine->domains[i].numa = i;
		machine->domains[i].socket = i / shape.domains_per_socket;
	}
	for (unsigned i = 0; i < machine->core_count; i++) {
		machine->cores[i].domain = i / shape.cores_per_domain;
		machine->cores[i].cpu_count = shape.threads;
		for (unsigned j = 0; j < shape.threads; j++)
			machine->cores[i].cpus[j] = i + j * machine->core_count;
	}
}

static struct gp_pci_device device_at(const struct gp_machine *machine, unsigned domain,
				      unsigned tree)
{
	struct gp_pci_device device = {
		.vendor = 1, .switch_tree = tree, .host_bridge = tree, .domains = gp_bit(domain)};

	for (unsigned i = 0; i < machine->domain_count; i++) {
		if (machine->domains[i].socket == machine->domains[domain].socket)
			device.sockets |= gp_bit(i);
	}
	return device;
}

void build_gpu(struct gp_machine *machine, unsigned domain, unsigned tree)
{
	const unsigned index = machine->gpu_count++;

	machine->gpus[index].pci = device_at(machine, domain, tree);
	machine->gpus[index].pci.address = gp_pci_pack(0, index + 1, 0, 0);
	machine->gpus[index].island = gp_bit(index);
}

struct gp_port *build_port(const struct gp_machine *machine, struct gp_ports *ports,
			   unsigned domain, unsigned tree)
{
	struct gp_port *const port = &ports->items[ports->count];

	*port = (struct gp_port){
		.number = 1,
		.link_layer = GP_LINK_INFINIBAND,
		.state = GP_PORT_ACTIVE,
		.rate_gbps = 200,
		.pci = device_at(machine, domain, tree),
	};
	port->pci.address = gp_pci_pack(1, ports->count, 0, 0);
	snprintf(port->device, sizeof(port->device), "mlx5_%u", ports->count++);
	return port;
}

cpu_set_t cpu_list(const char *list)
{
	struct gpupod_error error;
	cpu_set_t cpus;

	assert_true(gp_cpulist_parse(list, &cpus, &error));
	return cpus;
}

void assert_cpus(const cpu_set_t *cpus, const char *list)
{
	struct gp_text text = {0};

	gp_cpulist_describe(cpus, &text);
	assert_string_equal(gp_text_string(&text), list);
	gp_text_free(&text);
}
