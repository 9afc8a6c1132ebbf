/* A plan as a picture: a row for each socket, with each core, GPU and rail in its task's colour. */
#ifndef GPUPOD_CLI_SVG_H
#define GPUPOD_CLI_SVG_H

#include "common/node/node.h"
#include "common/plan/plan.h"

bool gp_svg_print(const struct gp_node *node, const struct gp_task tasks[], unsigned count,
		  struct gpupod_error *error);

#endif
