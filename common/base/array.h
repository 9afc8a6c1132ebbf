/* Small helpers for fixed arrays and for sets of up to 64 indices. */
#ifndef GPUPOD_ARRAY_H
#define GPUPOD_ARRAY_H

#include <stdint.h>

#define GP_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Bit i stands for element i of some array: the node's GPUs, or its domains. */
typedef uint64_t gp_mask;

static inline gp_mask gp_bit(unsigned index)
{
	return (gp_mask)1 << index;
}

/* The set {0, ..., count - 1}. */
static inline gp_mask gp_mask_below(unsigned count)
{
	return count >= 64 ? ~(gp_mask)0 : gp_bit(count) - 1;
}

static inline unsigned gp_mask_count(gp_mask mask)
{
	return (unsigned)__builtin_popcountll(mask);
}

/* The lowest index in the set, or 64 if it is empty. */
static inline unsigned gp_mask_first(gp_mask mask)
{
	return mask ? (unsigned)__builtin_ctzll(mask) : 64;
}

/* The member that has `n` below it, or 64 if there is none. */
static inline unsigned gp_mask_nth(gp_mask mask, unsigned n)
{
	for (; n > 0; n--)
		mask &= mask - 1;
	return gp_mask_first(mask);
}

/* Declares `index` and visits each member of `mask`, lowest first. */
#define gp_for_each_bit(index, mask)                                                               \
	for (unsigned index = gp_mask_first(mask); (index) < 64;                                   \
	     (index) = gp_mask_first((mask) & ~gp_mask_below((index) + 1)))

#endif
