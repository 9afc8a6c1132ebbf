/* Questions for the running node's libibverbs, each in a child process of its own. */
#ifndef GPUPOD_HEALTH_VERBS_H
#define GPUPOD_HEALTH_VERBS_H

#include "common/health/facts.h"

/* A reading that asks needs this much time. */
#define GP_VERBS_READING_LIMIT_MS (2 * GP_READ_LIMIT_MS)

/* Whether the port's driver can register DMA-BUF memory. The answer is kept until it reloads. */
enum gp_answer gp_verbs_has_dmabuf(const struct gp_node *node, const struct gp_port *port);

/* Fills in the MTU of each of the scope's RoCE rails that answers. */
void gp_verbs_mtus(const struct gp_scope *scope, unsigned mtus[GP_MAX_PORTS]);

#endif
