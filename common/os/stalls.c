#include "common/os/stalls.h"

#include <unistd.h>

#include "common/base/clock.h"
#include "common/os/cache.h"

#define MAX_AGE_S 60

/* Of two steps that write at once, one's entry is lost, which costs one more wait. */
static const struct gp_cache_entry record = {.name = "stalls",
					     .size = sizeof(struct gp_stalls),
					     .max_age_s = MAX_AGE_S,
					     .readable_by_users = true};

static bool load_all(const struct gp_root *root, struct gp_stalls *stalls)
{
	const bool loaded = gp_cache_load(root, &record, stalls);

	if (!loaded)
		*stalls = (struct gp_stalls){0};
	return loaded;
}

static bool is_fresh(const struct gp_stall *stall)
{
	return stall->id && gp_uptime_s() - stall->uptime_s < MAX_AGE_S;
}

void gp_stalls_load(const struct gp_root *root, struct gp_stalls *stalls)
{
	if (!load_all(root, stalls))
		return;
	for (unsigned i = 0; i < GP_MAX_STALLS; i++) {
		struct gp_stall *const stall = &stalls->items[i];

		if (!is_fresh(stall) || (stall->user != 0 && stall->user != getuid()))
			*stall = (struct gp_stall){0};
	}
}

bool gp_stalls_hold(const struct gp_stalls *stalls, uint64_t id)
{
	for (unsigned i = 0; i < GP_MAX_STALLS; i++) {
		if (stalls->items[i].id == id)
			return true;
	}
	return false;
}

void gp_stalls_add(struct gp_stalls *stalls, struct gp_stall stall)
{
	struct gp_stall *oldest = NULL;

	for (struct gp_stall *item = stalls->items; item < stalls->items + GP_MAX_STALLS; item++) {
		const bool is_protected = stall.user != 0 && item->user == 0 && is_fresh(item);

		if (!is_protected && (!oldest || item->uptime_s < oldest->uptime_s))
			oldest = item;
	}
	if (oldest)
		*oldest = stall;
}

void gp_stalls_remember(const struct gp_root *root, struct gp_stall stall)
{
	struct gp_stalls stalls;

	load_all(root, &stalls);
	gp_stalls_add(&stalls, stall);
	gp_cache_store(root, &record, &stalls);
}

void gp_stalls_forget(const struct gp_root *root, uint64_t id)
{
	struct gp_stalls stalls;

	if (!load_all(root, &stalls) || !gp_stalls_hold(&stalls, id))
		return;
	for (unsigned i = 0; i < GP_MAX_STALLS; i++) {
		if (stalls.items[i].id == id)
			stalls.items[i] = (struct gp_stall){0};
	}
	gp_cache_store(root, &record, &stalls);
}
