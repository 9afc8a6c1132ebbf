/* Small machines and ports, made in memory. */
#ifndef GPUPOD_TESTS_BUILDER_H
#define GPUPOD_TESTS_BUILDER_H

#include "common/topology/machine.h"
#include "common/topology/ports.h"

struct shape {
	unsigned sockets;
	unsigned domains_per_socket;
	unsigned cores_per_domain;
	unsigned threads;
};

/* Thread t of core c is CPU c + t * cores, as on x86. Domain d is NUMA node d. */
void build_machine(struct gp_machine *machine, struct shape shape);

/* Each adds a device after the others. `tree` is its PCIe switch, or 0 for none. */
void build_gpu(struct gp_machine *machine, unsigned domain, unsigned tree);

/* An active 200 Gb/s InfiniBand port, named mlx5_N by its place in `ports`. */
struct gp_port *build_port(const struct gp_machine *machine, struct gp_ports *ports,
			   unsigned domain, unsigned tree);

cpu_set_t cpu_list(const char *list);
void assert_cpus(const cpu_set_t *cpus, const char *list);

#endif
