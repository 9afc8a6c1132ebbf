#include "common/node/driver.h"

#include <stdio.h>

void gp_driver_parse(const char *information, unsigned gpu, struct gp_driver *driver)
{
	struct gpupod_error ignored;
	struct gp_span value;
	uint64_t minor;

	if (gp_find_field(information, "GPU Excluded:", &value) && gp_span_equals(value, "Yes"))
		driver->excluded |= gp_bit(gpu);
	if (!gp_find_field(information, "Device Minor:", &value) ||
	    !gp_parse_number(value, 0, UINT16_MAX, &minor, &ignored))
		return;
	driver->described |= gp_bit(gpu);
	driver->minors[gpu] = (unsigned)minor;
	if (gp_find_field(information, "GPU UUID:", &value))
		snprintf(driver->uuids[gpu], sizeof(driver->uuids[gpu]), "%.*s", GP_SPAN(value));
}

void gp_driver_read(struct gp_child *child, const struct gp_root *root,
		    const struct gp_machine *machine, struct gp_driver *driver)
{
	for (unsigned gpu = 0; gpu < machine->gpu_count; gpu++) {
		const gp_pci_address address = machine->gpus[gpu].pci.address;
		const struct gp_stage stage = {.name = "NVIDIA's driver", .key = address};
		struct gpupod_error ignored;
		char information[4096];

		if (!gp_child_stage(child, stage, &ignored))
			driver->stalled |= gp_bit(gpu);
		else if (gp_root_read(root, information, sizeof(information),
				      GP_DRIVER_GPUS "/%s/information", gp_pci_name(address).text))
			gp_driver_parse(information, gpu, driver);
	}
}
