/* Reading the node's short files. */
#ifndef GPUPOD_HEALTH_FILES_H
#define GPUPOD_HEALTH_FILES_H

#include <errno.h>

#include "common/health/facts.h"

#define GP_PCI_FILE "sys/bus/pci/devices/%s/%s"
#define GP_PORT_FOLDER "sys/class/infiniband/%s/ports/%u/"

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

#endif
