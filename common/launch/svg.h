/* A plan as a picture: a row for each socket, with each core, GPU and rail in its task's colour. */
#ifndef GPUPOD_SVG_H
#define GPUPOD_SVG_H

#include "common/node/node.h"
#include "common/plan/plan.h"

void gp_svg_draw(const struct gp_node *node, const struct gp_task tasks[], unsigned count,
		 struct gp_text *svg);

#endif
