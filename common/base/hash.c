#include "common/base/hash.h"

#include <string.h>

uint64_t gp_hash(uint64_t hash, const void *bytes, size_t size)
{
	const unsigned char *const start = bytes;

	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		if (size - at >= sizeof(word))
			memcpy(&word, start + at, sizeof(word));
		else
			memcpy(&word, start + at, size - at);
		hash = (hash ^ word) * 0x9e3779b97f4a7c15 + 1;
		hash ^= hash >> 32;
	}
	return hash;
}

uint64_t gp_hash_string(uint64_t hash, const char *string)
{
	return gp_hash(hash, string, string ? strlen(string) : 0);
}
