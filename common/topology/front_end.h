/* The interface by which a node most likely reaches the others over TCP. */
#ifndef GPUPOD_FRONT_END_H
#define GPUPOD_FRONT_END_H

#include "common/topology/ports.h"

/*
 * Takes the interface of the default IPv4 route; else of another route, a port's last; else
 * loopback. It passes over bridges and what is down, as UCX does. Without the routes, as in a
 * capture, `name` is empty.
 */
void gp_front_end_find(const struct gp_root *root, const struct gp_ports *ports,
		       char name[IF_NAMESIZE]);

#endif
