#include "cli/verify/pattern.h"

/* Multiplying by 2^64 over the golden ratio sets about half of the bits. */
static uint64_t word_at(size_t index, uint64_t seed)
{
	return seed ^ (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

void gp_pattern_fill(uint64_t words[], size_t count, uint64_t seed)
{
	for (size_t i = 0; i < count; i++)
		words[i] = word_at(i, seed);
}

uint32_t gp_pattern_compare(const uint64_t words[], size_t count, uint64_t seed)
{
	uint32_t wrong = 0;

	for (size_t i = 0; i < count; i++) {
		for (uint64_t changed = words[i] ^ word_at(i, seed); changed; changed >>= 8)
			wrong += (changed & 0xff) != 0;
	}
	return wrong;
}
