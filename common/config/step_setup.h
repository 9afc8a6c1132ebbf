/* For the library's own callers, which hold in parsed form what gpupod.h takes as text. */
#ifndef GPUPOD_STEP_SETUP_H
#define GPUPOD_STEP_SETUP_H

#include "common/base/cpulist.h"
#include "common/config/options.h"

/* A new step, with the choices that were made; or NULL. */
static inline struct gpupod_step *gp_step_with_options(const struct gpupod_node *node,
						       const struct gp_options *options,
						       struct gpupod_error *error)
{
	struct gpupod_step *const step = gpupod_step_new(node, error);

	for (enum gp_option_id id = 0; step && id < GP_OPTION_COUNT; id++) {
		if (gp_option_table[id].key && options->given[id])
			gpupod_step_set_option(step, gp_option_table[id].key, options->given[id],
					       error);
	}
	return step;
}

static inline bool gp_step_set_cpu_set(struct gpupod_step *step, const cpu_set_t *cpus,
				       struct gpupod_error *error)
{
	struct gp_text list = {0};

	gp_cpulist_describe(cpus, &list);

	const bool set =
		list.failed ? gp_fail_memory(error) : gpupod_step_set_cpus(step, list.data, error);
	gp_text_free(&list);
	return set;
}

#endif
