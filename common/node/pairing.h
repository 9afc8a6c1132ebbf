/* Pairs GPUs with NICs by an NCCL topology file, where the machine does not show its switches. */
#ifndef GPUPOD_PROFILE_PAIRING_H
#define GPUPOD_PROFILE_PAIRING_H

#include "common/node/node.h"

/*
 * Takes the first of: the site's file, `named`; the one in the node's /etc/nccl.conf; the
 * profile's. The last two are read only if no GPU shares a switch with a NIC.
 */
bool gp_pairing_start(struct gp_node *node, const char *named, struct gpupod_error *error);

/* Whether the user's NCCL_TOPO_FILE, `path`, would replace the file that was taken. */
bool gp_pairing_yields_to(const struct gp_node *node, const char *path);

/* Takes the user's file. Call it only with the user's privileges. */
bool gp_pairing_replace(struct gp_node *node, const char *path, struct gpupod_error *error);

#endif
