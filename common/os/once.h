/* Work that only the first of several forked processes does. The others wait for its result. */
#ifndef GPUPOD_ONCE_H
#define GPUPOD_ONCE_H

#include "common/base/text.h"

struct gp_once;

/* It must end in bounded time. */
typedef void gp_once_work(const void *input, struct gp_text *result);

/* Call it before the processes fork. Returns NULL if memory is short. */
struct gp_once *gp_once_new(size_t most_bytes);

/*
 * Fills `result`, which starts empty. A caller whose `key` differs from the last one's does the
 * work again, as does each if `once` is NULL.
 */
void gp_once_get(struct gp_once *once, uint64_t key, gp_once_work *work, const void *input,
		 struct gp_text *result);

void gp_once_free(struct gp_once *once);

#endif
