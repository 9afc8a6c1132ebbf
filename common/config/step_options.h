/* For the library's own callers, which have parsed the options before there is a step. */
#ifndef GPUPOD_STEP_OPTIONS_H
#define GPUPOD_STEP_OPTIONS_H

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

#endif
