#include "common/node/visible.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The value of a line such as "Device Minor: \t 3". */
static struct gp_span field(const char *information, const char *label)
{
	const char *const line = strstr(information, label);
	struct gp_span value = gp_trimmed(line ? line + strlen(label) : "");

	value.length = strcspn(value.start, " \t\n");
	return value;
}

void gp_driver_read(const struct gp_node *node, struct gp_driver *driver)
{
	driver->gpus = 0;
	for (unsigned i = 0; i < node->machine.gpu_count; i++) {
		char information[4096];
		struct gpupod_error ignored;
		uint64_t minor;

		if (!gp_root_read(&node->root, information, sizeof(information),
				  "proc/driver/nvidia/gpus/%s/information",
				  gp_pci_name(node->machine.gpus[i].pci.address).text) ||
		    gp_span_equals(field(information, "GPU Excluded:"), "Yes") ||
		    !gp_parse_number(field(information, "Device Minor:"), 0, UINT16_MAX, &minor,
				     &ignored))
			continue;
		driver->gpus |= gp_bit(i);
		driver->minors[i] = (unsigned)minor;
		snprintf(driver->uuids[i], sizeof(driver->uuids[i]), "%.*s",
			 GP_SPAN(field(information, "GPU UUID:")));
	}
}

/* Opening a GPU would start it up, which takes seconds; asking for permission does not. */
static gp_mask openable_gpus(const struct gp_node *node, const struct gp_driver *driver)
{
	gp_mask openable = 0;

	if (!driver->gpus || node->source != GP_NODE_LIVE)
		return gp_mask_below(node->machine.gpu_count);
	gp_for_each_bit (i, driver->gpus) {
		if (gp_root_access(&node->root, R_OK, "dev/nvidia%u", driver->minors[i]) ||
		    errno == ENOENT)
			openable |= gp_bit(i);
	}
	return openable;
}

/* One item of CUDA_VISIBLE_DEVICES: a number, or the start of a UUID. Returns 64 for no GPU. */
static unsigned find_gpu(const struct gp_driver *driver, gp_mask openable, struct gp_span item)
{
	struct gpupod_error ignored;
	uint64_t number;

	if (gp_parse_number(item, 0, GP_MAX_GPUS, &number, &ignored))
		return gp_mask_nth(openable, (unsigned)number);
	gp_for_each_bit (i, openable & driver->gpus) {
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

bool gp_visible_find(const struct gp_node *node, const struct gp_driver *driver,
		     const char *selection, struct gp_visible_gpus *visible,
		     struct gpupod_error *error)
{
	*visible = (struct gp_visible_gpus){
		.openable = openable_gpus(node, driver),
		.sliced = selection && strncmp(selection, "MIG-", strlen("MIG-")) == 0,
	};
	if (node->machine.gpu_count == 0)
		return gp_fail(error, "the node has no NVIDIA GPU");
	/* The driver does not say whose a slice is, but a device cgroup opens only its parent. */
	if (visible->sliced && visible->openable == driver->gpus && gp_mask_count(driver->gpus) > 1)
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
