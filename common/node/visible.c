#include "common/node/visible.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Opening a GPU would start it up, which takes seconds; asking for permission does not. */
static bool can_open(const struct gp_node *node, unsigned minor)
{
	return gp_root_access(&node->root, R_OK, "dev/nvidia%u", minor) || errno == ENOENT;
}

/* The GPUs that the driver was silent about have the lowest minor numbers that are left. */
static unsigned count_openable_stalled(const struct gp_node *node)
{
	const struct gp_driver *const driver = &node->driver;
	gp_mask left = ~(gp_mask)0;
	unsigned count = 0;

	gp_for_each_bit (i, driver->described)
		left &= driver->minors[i] < GP_MAX_GPUS ? ~gp_bit(driver->minors[i]) : left;
	for (unsigned i = 0; i < gp_mask_count(driver->stalled); i++)
		count += can_open(node, gp_mask_nth(left, i));
	return count;
}

static bool find_openable(const struct gp_node *node, gp_mask *openable, struct gpupod_error *error)
{
	const struct gp_driver *const driver = &node->driver;

	*openable = gp_mask_below(node->machine.gpu_count);
	if (!gp_driver_gpus(driver) || node->source != GP_NODE_LIVE)
		return true;

	const unsigned stalled = count_openable_stalled(node);
	*openable = stalled ? driver->stalled : 0;
	gp_for_each_bit (i, driver->described & ~driver->excluded)
		*openable |= can_open(node, driver->minors[i]) ? gp_bit(i) : 0;
	return stalled == 0 || stalled == gp_mask_count(driver->stalled) ||
	       gp_fail(error, "NVIDIA's driver did not say in time which GPU is which");
}

/* One item of CUDA_VISIBLE_DEVICES: a number, or the start of a UUID. Returns 64 for no GPU. */
static unsigned find_gpu(const struct gp_driver *driver, gp_mask openable, struct gp_span item)
{
	struct gpupod_error ignored;
	uint64_t number;

	if (gp_parse_number(item, 0, GP_MAX_GPUS, &number, &ignored))
		return gp_mask_nth(openable, (unsigned)number);
	gp_for_each_bit (i, openable & driver->described) {
		if (strncmp(driver->uuids[i], item.start, item.length) == 0)
			return i;
	}
	return GP_MAX_GPUS;
}

static void show(struct gp_visible_gpus *visible, unsigned gpu)
{
	if (!(visible->gpus & gp_bit(gpu)))
		visible->order[visible->count++] = (uint8_t)gpu;
	visible->gpus |= gp_bit(gpu);
}

bool gp_visible_select(const struct gp_node *node, gp_mask openable, const char *selection,
		       struct gp_visible_gpus *visible, struct gpupod_error *error)
{
	const struct gp_driver *const driver = &node->driver;

	*visible = (struct gp_visible_gpus){
		.openable = openable,
		.sliced = selection && strncmp(selection, "MIG-", strlen("MIG-")) == 0};
	if (node->machine.gpu_count == 0)
		return gp_fail(error, "the node has no NVIDIA GPU");
	/* The driver does not say whose a slice is, but a device cgroup opens only its parent. */
	if (visible->sliced && visible->openable == gp_driver_gpus(driver) &&
	    gp_mask_count(visible->openable) > 1)
		return gp_fail(error,
			       "the GPU of a MIG slice is known only under ConstrainDevices=yes");

	struct gp_span item;
	for (const char *rest = visible->sliced ? NULL : selection; gp_list_next(&rest, &item);) {
		const unsigned gpu = find_gpu(driver, visible->openable, item);

		if (gpu == GP_MAX_GPUS)
			return gp_fail(error,
				       "CUDA_VISIBLE_DEVICES=%.200s does not fit the %u GPUs that "
				       "can be opened",
				       selection, gp_mask_count(visible->openable));
		show(visible, gpu);
	}
	if (!selection || visible->sliced) {
		gp_for_each_bit (gpu, visible->openable)
			show(visible, gpu);
	}
	return visible->count > 0 || gp_fail(error, "no GPU is visible");
}

bool gp_visible_find(const struct gp_node *node, const char *selection,
		     struct gp_visible_gpus *visible, struct gpupod_error *error)
{
	return find_openable(node, &visible->openable, error) &&
	       gp_visible_select(node, visible->openable, selection, visible, error);
}

static void add_numbers(const struct gp_visible_gpus *visible, gp_mask gpus, struct gp_text *text)
{
	gp_for_each_bit (gpu, gpus & visible->openable) {
		gp_text_separate(text, ",");
		gp_text_add(text, "%u", gp_mask_count(visible->openable & gp_mask_below(gpu)));
	}
}

void gp_visible_describe(const struct gp_visible_gpus *visible, enum gp_visible choice, gp_mask own,
			 gp_mask peers, struct gp_text *text)
{
	add_numbers(visible, own, text);
	if (choice == GP_VISIBLE_FIRST)
		add_numbers(visible, peers & ~own, text);
}
