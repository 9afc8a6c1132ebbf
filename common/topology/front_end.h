/* The interface by which a node most likely reaches the others over TCP. */
#ifndef GPUPOD_FRONT_END_H
#define GPUPOD_FRONT_END_H

#include "common/topology/ports.h"

#define GP_ROUTES "proc/net/route"

/* The start of a line in that file, for an interface with the default route. */
#define GP_DEFAULT_ROUTE "%s\t00000000\n"
#define GP_OTHER_ROUTE "%s\t0000000A\n"

/*
 * Takes the interface of the default IPv4 route; else of another route, a port's last; else
 * loopback. It passes over bridges and what is down, as UCX does. Without the routes,
 * `name` is empty. It marks the ports that the default route leads through.
 */
void gp_front_end_find(const struct gp_root *root, struct gp_ports *ports, char name[IF_NAMESIZE]);

#endif
