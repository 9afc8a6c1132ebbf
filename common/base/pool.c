#include "common/base/pool.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define BLOCK_WORDS 1024

struct gp_pool_block {
	struct gp_pool_block *next;
	size_t free_words;
	uint64_t words[];
};

void *gp_pool_array(struct gp_pool *pool, size_t count, size_t size)
{
	struct gp_pool_block *block = pool->blocks;
	const size_t words = howmany(count * size, sizeof(uint64_t));

	if (!block || block->free_words < words) {
		const size_t capacity = MAX(words, BLOCK_WORDS);

		block = calloc(1, sizeof(*block) + capacity * sizeof(uint64_t));
		if (!block) {
			pool->failed = true;
			return NULL;
		}
		*block = (struct gp_pool_block){pool->blocks, capacity};
		pool->blocks = block;
	}
	block->free_words -= words;
	return &block->words[block->free_words];
}

const char *gp_pool_string(struct gp_pool *pool, const char *string)
{
	const size_t size = string ? strlen(string) + 1 : 0;
	char *const copy = size > 1 ? gp_pool_array(pool, size, 1) : NULL;

	return copy ? memcpy(copy, string, size) : "";
}

void gp_pool_free(struct gp_pool *pool)
{
	for (struct gp_pool_block *next; pool->blocks; pool->blocks = next) {
		next = pool->blocks->next;
		free(pool->blocks);
	}
	pool->failed = false;
}
