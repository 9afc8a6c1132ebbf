/* The readers. Each fills its part of the facts, and leaves unknown what it cannot read. */
#ifndef GPUPOD_HEALTH_READ_H
#define GPUPOD_HEALTH_READ_H

#include <errno.h>

#include "common/health/facts.h"
#include "common/health/scope.h"

#define GP_PCI_FILE "sys/bus/pci/devices/%s/%s"
#define GP_PORT_FOLDER "sys/class/infiniband/%s/ports/%u/"
#define GP_MANAGER_PID_FILE "nvidia-fabricmanager/nv-fabricmanager.pid"
#define GP_MANAGER_NAME "nv-fabricmanage" /* the kernel keeps 15 letters of a process's name */

typedef void gp_reader(const struct gp_scope *scope, struct gp_facts *facts);

gp_reader gp_read_driver;
gp_reader gp_read_nvswitch;
gp_reader gp_read_nvml;
gp_reader gp_read_port_states;
gp_reader gp_read_gdr;
gp_reader gp_read_pcie;
gp_reader gp_read_gids;
gp_reader gp_read_mtus;
gp_reader gp_read_pfc;
gp_reader gp_read_chosen_gids;
gp_reader gp_read_storage;
gp_reader gp_read_memlock;
gp_reader gp_read_interfaces;
gp_reader gp_read_tcpx;

/* Leaves `mtu` alone if it cannot be read. */
void gp_read_netdev_mtu(const struct gp_root *root, const char *netdev, unsigned *mtu);

/* What errno says of a file that could not be read: that it is absent, or nothing. */
static inline enum gp_answer gp_absent_or_unknown(void)
{
	return errno == ENOENT ? GP_NO : GP_UNKNOWN;
}

/* Whether `text` is a number from `least` to `most`, which is then stored. */
bool gp_read_number(struct gp_span text, unsigned least, unsigned most, unsigned *number);

/* Whether a file that holds a module's version is there. A garbled one gives GP_UNKNOWN. */
enum gp_answer gp_read_version(const struct gp_root *root, const char *path);

/* What follows `label` on the first line that starts with it, without the blanks around. */
bool gp_read_field(const char *text, const char *label, struct gp_span *value);

#endif
