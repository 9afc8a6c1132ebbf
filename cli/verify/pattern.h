/* The data that a rail sends. It differs by seed and by place, so misplaced data is wrong too. */
#ifndef GPUPOD_VERIFY_PATTERN_H
#define GPUPOD_VERIFY_PATTERN_H

#include <stddef.h>
#include <stdint.h>

void gp_pattern_fill(uint64_t words[], size_t count, uint64_t seed);

/* How many bytes differ from the pattern. */
uint32_t gp_pattern_compare(const uint64_t words[], size_t count, uint64_t seed);

#endif
