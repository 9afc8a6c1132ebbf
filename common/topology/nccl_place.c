#include "common/topology/nccl_place.h"

#include <stddef.h>

#include "common/base/array.h"

#define VENDOR_BROADCOM 0x1000

/*
 * Broadcom's switches that show as two levels, which NCCL counts as one. The first hexadecimal
 * digit of the subsystem's id tells the level.
 */
static const struct two_level_switch {
	uint16_t device;
	unsigned upper;
	unsigned lower;
} two_level_switches[] = {
	{0xc010, 0xa, 0xa}, /* PCIe 4 */
	{0xc030, 0x0, 0x1}, /* PCIe 5 */
};

static const struct two_level_switch *find_two_level(struct gp_switch_model model)
{
	for (unsigned i = 0; i < GP_LENGTH(two_level_switches); i++) {
		if (model.vendor == VENDOR_BROADCOM && model.subsystem_vendor == VENDOR_BROADCOM &&
		    model.device == two_level_switches[i].device)
			return &two_level_switches[i];
	}
	return NULL;
}

void gp_nccl_place_enter(struct gp_nccl_place *place, uint64_t address,
			 struct gp_switch_model model)
{
	const struct two_level_switch *const kind = find_two_level(model);
	const unsigned level = model.subsystem_device >> 12;
	const bool absorbed = kind && place->absorbs == kind->device && level == kind->lower;

	place->absorbs = kind && !absorbed && level == kind->upper ? kind->device : 0;
	if (!absorbed)
		place->own_switch = address + 1;
	if (!place->top_switch)
		place->top_switch = place->own_switch;
}

enum gp_nccl_distance gp_nccl_place_distance(const struct gp_nccl_place *a,
					     const struct gp_nccl_place *b)
{
	if (!a->known || !b->known)
		return GP_NCCL_PIX;
	if (a->numa != b->numa)
		return GP_NCCL_SYS;
	if (!a->top_switch || a->top_switch != b->top_switch)
		return GP_NCCL_PHB;
	return a->own_switch == b->own_switch ? GP_NCCL_PIX : GP_NCCL_PXB;
}

const char *gp_nccl_distance_name(enum gp_nccl_distance distance)
{
	static const char *const names[] = {"LOC", "NVL", "NVB", "C2C", "PIX",
					    "PXB", "P2C", "PXN", "PHB", "SYS"};

	return names[distance];
}
