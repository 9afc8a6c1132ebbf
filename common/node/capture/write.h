/* Writes the part of a capture that gp_node_open() reads. The checks add their own files. */
#ifndef GPUPOD_CAPTURE_WRITE_H
#define GPUPOD_CAPTURE_WRITE_H

#include "common/config/config.h"
#include "common/node/capture/copy.h"
#include "common/node/node.h"

/* Runs in `child`. `config` is what the node was opened with. A failure is left in `folder`. */
void gp_capture_node(struct gp_child *child, const struct gp_node *node,
		     const struct gp_node_config *config, struct gp_folder *folder);

#endif
