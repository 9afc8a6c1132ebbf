/* A hash that detects change and damage. It is no defence against forgery. */
#ifndef GPUPOD_HASH_H
#define GPUPOD_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Each mixes its input into `hash`. A NULL string counts as empty. */
uint64_t gp_hash(uint64_t hash, const void *bytes, size_t size);
uint64_t gp_hash_string(uint64_t hash, const char *string);

#endif
