/* The results on standard output, as docs/verify.md shows them. */
#ifndef GPUPOD_VERIFY_PRINT_H
#define GPUPOD_VERIFY_PRINT_H

#include "cli/verify/verdict.h"

void gp_verdict_print_table(const struct gp_ring *ring, const struct gp_verdict *verdict);
void gp_verdict_print_json(const struct gp_ring *ring, const struct gp_verdict *verdict);

#endif
