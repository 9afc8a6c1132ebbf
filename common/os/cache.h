/* Answers that are slow to get, kept under run/gpupod until a reboot at the latest. */
#ifndef GPUPOD_CACHE_H
#define GPUPOD_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/hash.h"
#include "common/os/sysroot.h"

struct gp_cache_entry {
	const char *name;
	size_t size;            /* of the value, which must hold no pointers */
	uint64_t key;           /* a hash of whatever the value depends on, its layout included */
	unsigned max_age_s;     /* 0: until a reboot */
	bool readable_by_users; /* only for what they could read from /sys themselves */
};

/*
 * Returns false, with `value` undefined, unless the entry is root's alone to write, undamaged,
 * fresh, and from this boot, this version of gpupod and this key.
 */
bool gp_cache_load(const struct gp_root *root, const struct gp_cache_entry *entry, void *value);

/* Replaces the entry atomically. Does nothing unless run by root; a failure only costs time. */
void gp_cache_store(const struct gp_root *root, const struct gp_cache_entry *entry,
		    const void *value);

/*
 * Keeps a load and the store that follows it apart from those of other callers, for whom it waits
 * only briefly. Returns a descriptor to close afterwards, or -1. The caller goes on either way.
 */
int gp_cache_lock(const struct gp_root *root);

#endif
