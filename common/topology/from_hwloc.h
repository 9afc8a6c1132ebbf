/* Turns a loaded hwloc topology into a machine. */
#ifndef GPUPOD_FROM_HWLOC_H
#define GPUPOD_FROM_HWLOC_H

#include <hwloc.h>

#include "common/topology/machine.h"
#include "common/topology/ports.h"

/* Each fills in part of a zeroed machine. The devices are placed among the cores, so go second. */
bool gp_hwloc_cores(hwloc_topology_t topology, struct gp_machine *machine,
		    struct gpupod_error *error);
bool gp_hwloc_devices(hwloc_topology_t topology, struct gp_machine *machine,
		      struct gpupod_error *error);

/* The ports as they were when the topology was made. hwloc does not record their rates. */
bool gp_hwloc_ports(hwloc_topology_t topology, const struct gp_machine *machine,
		    struct gp_ports *ports, struct gpupod_error *error);
bool gp_hwloc_netdevs(hwloc_topology_t topology, const struct gp_machine *machine,
		      struct gp_ports *ports, struct gpupod_error *error);

#endif
