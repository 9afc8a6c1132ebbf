/* What no file shows of a running node's ports. Each is asked in a child with a time limit. */
#ifndef GPUPOD_HEALTH_PROBES_H
#define GPUPOD_HEALTH_PROBES_H

#include "common/health/facts.h"
#include "common/health/scope.h"

struct nlmsghdr;

/* Whether the port's driver can register DMA-BUF memory. The answer is kept until it reloads. */
enum gp_answer gp_probe_dmabuf(const struct gp_root *root, const struct gp_port *port);

/* Each fills its field for the scope's RoCE rails. */
void gp_probe_verbs_mtus(const struct gp_scope *scope, struct gp_port_facts ports[]);
void gp_probe_dcb(const struct gp_scope *scope, struct gp_port_facts ports[]);

/* Reads the kernel's reply to DCB_CMD_IEEE_GET, whose length has been checked. */
void gp_dcb_parse(const struct nlmsghdr *reply, struct gp_dcb *dcb);

#endif
