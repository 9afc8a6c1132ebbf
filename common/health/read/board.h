/* How many GPUs a node's board was built with, where no profile says. */
#ifndef GPUPOD_HEALTH_BOARD_H
#define GPUPOD_HEALTH_BOARD_H

#include "common/health/facts.h"

/* Both are 0 unless the board is known to lack a GPU. */
struct gp_board {
	unsigned found;
	unsigned due;
};

extern const struct gp_reading gp_board_reading;

#endif
