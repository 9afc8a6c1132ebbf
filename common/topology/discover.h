/*
 * Gets a machine's layout from hwloc. hwloc runs in a child process with a time limit and an empty
 * environment: it can crash on a bad file, hang in a driver, and be steered by HWLOC_* variables.
 */
#ifndef GPUPOD_DISCOVER_H
#define GPUPOD_DISCOVER_H

#include "common/os/child.h"
#include "common/topology/machine.h"
#include "common/topology/ports.h"

#define GP_MAX_TOPOLOGY_BYTES (32 << 20)

/* The longest that one of these calls waits. */
#define GP_DISCOVERY_LIMIT_MS 31000

/* The running machine, from the cache while its CPUs and PCI devices stay the same. */
bool gp_discover_live(const struct gp_host *host, struct gp_machine *machine,
		      struct gpupod_error *error);

/* The machine whose sys/ and proc/ are in `folder`. Here and below, `host` may be NULL. */
bool gp_discover_tree(const struct gp_host *host, const char *folder, struct gp_machine *machine,
		      struct gpupod_error *error);

/* The devices in a tree that shows no CPUs. There is enough to check, and nothing to plan on. */
void gp_discover_sparse(const struct gp_root *root, struct gp_machine *machine);

/*
 * The machine in an hwloc XML file of format 1 or 2, and its ports unless `ports` is NULL. They
 * come from the cache while the file stays the same.
 */
bool gp_discover_xml(const struct gp_host *host, const char *path, struct gp_machine *machine,
		     struct gp_ports *ports, struct gpupod_error *error);

/* The file's network interfaces, as ports. They are taken to be up, since it does not say. */
bool gp_discover_xml_netdevs(const struct gp_host *host, const char *path, struct gp_ports *ports,
			     struct gpupod_error *error);

/* Adds, as hwloc XML, the layout in a tree, in an XML file or, given neither, of this machine. */
bool gp_discover_export(const struct gp_host *host, const char *folder, const char *xml_path,
			struct gp_text *xml, struct gpupod_error *error);

#endif
