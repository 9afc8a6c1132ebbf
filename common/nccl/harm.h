/* Which of a job's variables make NCCL's paths worse than they would be without, and how. */
#ifndef GPUPOD_NCCL_HARM_H
#define GPUPOD_NCCL_HARM_H

#include "common/nccl/model.h"

enum gp_nccl_harm_kind {
	GP_HARMLESS,
	GP_HARM_IDLE_RAILS,
	GP_HARM_HOST_MEMORY,
	GP_HARM_SOCKETS,
	GP_HARM_DEAD_END,
	GP_HARM_NO_NETWORK,
};

struct gp_nccl_harm {
	enum gp_nccl_harm_kind kind;
	gp_mask gpus;   /* that it affects */
	unsigned count; /* of the rails or GPUs that are worse off */
	unsigned total;
};

struct gp_nccl_verdict {
	struct gp_nccl_harm harms[GP_NCCL_VARIABLE_COUNT];
	struct gp_nccl_paths unharmed; /* the paths without the harmful variables */
};

void gp_nccl_judge(const struct gp_nccl_node *input, const struct gp_nccl_settings *settings,
		   struct gp_nccl_verdict *verdict);

/* Adds "is '1' in /etc/nccl.conf, so NCCL will use sockets", to follow the variable's name. */
void gp_nccl_harm_describe(const struct gp_nccl_settings *settings, enum gp_nccl_variable variable,
			   const struct gp_nccl_harm *harm, struct gp_text *text);

/* Adds only the part before the comma. */
void gp_nccl_setting_describe(const struct gp_nccl_settings *settings,
			      enum gp_nccl_variable variable, struct gp_text *text);

#endif
