#include "common/health/gpu_models.h"

static const struct gp_gpu_model models[] = {
	{0x20b0, 12, false, GP_SWITCHES_ON_PCI},   /* A100, 40 GB */
	{0x20b2, 12, false, GP_SWITCHES_ON_PCI},   /* A100, 80 GB */
	{0x2324, 0, false, GP_SWITCHES_ON_PCI},    /* H800 */
	{0x2329, 0, false, GP_SWITCHES_ON_PCI},    /* H20 */
	{0x2330, 18, false, GP_SWITCHES_ON_PCI},   /* H100 */
	{0x2335, 18, false, GP_SWITCHES_ON_PCI},   /* H200 */
	{0x2337, 0, false, GP_SWITCHES_ON_PCI},    /* H100, 64 GB */
	{0x2339, 0, false, GP_SWITCHES_ON_PCI},    /* H100, 94 GB */
	{0x2342, 0, true, GP_SWITCHES_ON_PCI},     /* GH200 */
	{0x2348, 0, true, GP_SWITCHES_ON_PCI},     /* GH200, 144 GB */
	{0x2901, 18, false, GP_SWITCHES_ON_BOARD}, /* B200 */
	{0x3182, 18, false, GP_SWITCHES_ON_BOARD}, /* B300 */
	{0x2941, 18, true, GP_SWITCHES_IN_RACK},   /* GB200 */
	{0x31c2, 18, true, GP_SWITCHES_IN_RACK},   /* GB300 */
};

const struct gp_gpu_model *gp_gpu_model(const struct gp_gpu *gpu)
{
	for (size_t i = 0; i < GP_LENGTH(models); i++) {
		if (models[i].id == gpu->pci.model)
			return &models[i];
	}
	return NULL;
}

bool gp_has_switches(const struct gp_machine *machine, enum gp_switches switches)
{
	for (unsigned i = 0; i < machine->gpu_count; i++) {
		const struct gp_gpu_model *const model = gp_gpu_model(&machine->gpus[i]);

		if (model && model->switches == switches)
			return true;
	}
	return false;
}
