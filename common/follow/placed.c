#include "common/follow/placed.h"

#include <sys/param.h>

bool gp_placed_add(struct gp_placed_workers *placed, const struct gp_placed_worker *worker)
{
	bool is_new = true;

	for (size_t i = 0; i < MIN(placed->added, GP_REMEMBERED_WORKERS); i++)
		is_new &= !gp_same_process(placed->items[i].started, worker->started) ||
			  !CPU_EQUAL(&placed->items[i].mask, &worker->mask);
	placed->items[placed->added++ % GP_REMEMBERED_WORKERS] = *worker;
	return is_new;
}

const struct gp_placed_worker *gp_placed_latest(const struct gp_placed_workers *placed, size_t age)
{
	return &placed->items[(placed->added - 1 - age) % GP_REMEMBERED_WORKERS];
}

const struct gp_placed_worker *gp_placed_find(const struct gp_placed_workers *placed,
					      struct gp_process_id id)
{
	for (size_t age = 0; age < MIN(placed->added, GP_REMEMBERED_WORKERS); age++) {
		if (gp_same_process(gp_placed_latest(placed, age)->id, id))
			return gp_placed_latest(placed, age);
	}
	return NULL;
}
