#include <assert.h>
#include <string.h>

#include "common/profile/placeholders.h"
#include "common/profile/reader.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	static const struct gp_machine machine = {
		.dmi = {"NVIDIA", "DGXH100", "OracleCloud.com"},
		.gpu_count = 1,
		.gpus = {{.pci = {.vendor = GP_VENDOR_NVIDIA, .model = 0x2330}}},
		.nic_count = 1,
		.nics = {{.vendor = GP_VENDOR_AMAZON, .model = 0xefa1}},
	};
	static const struct gp_ports ports = {
		1, {{.device = "eth1", .state = GP_PORT_ACTIVE, .role = GP_PORT_RAIL}}};
	const struct gp_placeholders values = {.ports = &ports, .job_id = "1"};
	struct gp_profile_reader reader = {.machine = &machine, .profile = GP_GENERIC_PROFILE};
	struct gp_text filled = {0};
	struct gpupod_error error;

	if (!gp_profile_read(&reader, "file", data, size, GP_FROM_SITE, &error))
		assert(strncmp(error.message, "file:", 5) == 0);
	for (size_t i = 0; i < reader.profile.env.count; i++)
		gp_placeholders_fill(reader.profile.env.items[i].value, &values, &filled);
	gp_text_free(&filled);
	gp_profile_free(&reader.profile);
	return 0;
}
