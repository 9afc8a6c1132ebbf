/* Every reader of a job's variables, given the same text. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/cpulist.h"
#include "common/config/launchers.h"
#include "common/launch/exports.h"
#include "common/node/exported.h"
#include "common/node/visible.h"

static bool accept_variable(void *context, const char *name, const char *value)
{
	(void)context;
	(void)value;
	assert(!strchr(name, '='));
	return true;
}

static void read_lists(const struct gp_node *node, const char *text)
{
	struct gp_visible_gpus visible;
	struct gp_text written = {0};
	struct gpupod_error error;
	gp_pci_address address;
	gp_pci_address again;
	cpu_set_t cpus;
	cpu_set_t reread;

	if (gp_cpulist_parse(text, &cpus, &error)) {
		gp_cpulist_describe(&cpus, &written);
		assert(gp_cpulist_parse(written.data, &reread, &error) &&
		       CPU_EQUAL(&cpus, &reread));
	}
	if (gp_pci_parse(gp_trimmed(text), &address))
		assert(gp_pci_parse(gp_trimmed(gp_pci_name(address).text), &again) &&
		       again == address);
	if (gp_visible_find(node, text, &visible, &error))
		assert(visible.gpus <= 3 && visible.count == gp_mask_count(visible.gpus));
	gp_text_free(&written);
	gp_driver_parse(text, 0, &(struct gp_driver){0});
}

static void export_over(const struct gp_node *node, const char *text)
{
	static const char *const names[] = {
		"GPUPOD_EXPORTED", "UCX_TLS",
		"GPUPOD_BIND",     "A",
		"LOCAL_RANK",      "OMPI_MCA_rmaps_base_mapping_policy"};
	char *environment[GP_LENGTH(names) + 1] = {0};
	const struct gp_user user = {.environment = environment};
	const struct gp_export_context context = {node, &(struct gp_vars){0}, &user, 2};
	struct gp_vars vars = {0};
	struct gp_rank rank;
	struct gpupod_error error;

	for (size_t i = 0; i < GP_LENGTH(names); i++) {
		struct gp_text variable = {0};

		gp_text_add(&variable, "%s=%s", names[i], text);
		environment[i] = variable.data;
	}
	gp_options_read(&(struct gp_options){0}, environment, &error);
	if (gp_rank_read(environment, &rank, &error))
		assert(rank.number < GP_MAX_TASKS);
	gp_environment_binds_ranks(environment);
	gp_exports_compute(&context, &(struct gp_task){.gpus = 1}, &vars);
	assert(gp_export(environment, &vars, &(struct gp_environment_editor){accept_variable, NULL},
			 &error));
	gp_vars_free(&vars);
	for (size_t i = 0; i < GP_LENGTH(names); i++)
		free(environment[i]);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	static const struct gp_node node = {
		.source = GP_NODE_XML,
		.root = {-1},
		.machine.gpu_count = 2,
		.driver = {.described = 3, .uuids = {"GPU-a0", "GPU-b1"}},
		.ports = {1, {{.device = "mlx5_0", .gpus = 3}}},
	};
	char *const text = strndup(data, size);

	read_lists(&node, text);
	export_over(&node, text);
	free(text);
	return 0;
}
