/* What the unit tests share. Include it in place of cmocka.h. */
#ifndef GPUPOD_TESTS_SUPPORT_H
#define GPUPOD_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Fails, showing both, unless `text` holds `part`. */
void assert_contains(const char *text, const char *part);

/* The next number below `bound` from a seeded generator, the same on every system. */
unsigned random_below(uint64_t *seed, unsigned bound);

#endif
