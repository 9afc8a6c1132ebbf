#include "common/nccl/harm.h"

#include <sys/param.h>

static gp_mask gpus_with_gdr(const struct gp_nccl_node *input, const struct gp_nccl_paths *paths)
{
	gp_mask gpus = 0;

	gp_for_each_bit (i, input->gpus) {
		if (paths->routes[i].kind == GPUPOD_GPUDIRECT ||
		    paths->routes[i].kind == GPUPOD_RELAY)
			gpus |= gp_bit(i);
	}
	return gpus;
}

/* More ports than the GPUs have rails bring them nothing. */
static unsigned count_rails(const struct gp_nccl_node *input)
{
	const struct gp_ports *const ports = &input->node->ports;
	unsigned count = 0;

	for (unsigned i = 0; i < ports->count; i++)
		count += (ports->items[i].gpus & input->gpus) != 0;
	return count;
}

static struct gp_nccl_harm compare(const struct gp_nccl_node *input,
				   const struct gp_nccl_paths *without,
				   const struct gp_nccl_paths *with)
{
	const gp_mask had_gdr = gpus_with_gdr(input, without);
	const gp_mask has_gdr = gpus_with_gdr(input, with);
	const unsigned rails = MIN(count_rails(input), without->busy);
	struct gp_nccl_harm harm = {.gpus = input->gpus};

	if (with->network == GP_NETWORK_NONE)
		harm.kind = GP_HARM_NO_NETWORK;
	else if (with->network == GP_NETWORK_DEAD_END && without->network != with->network)
		harm.kind = GP_HARM_DEAD_END;
	else if (with->network == GP_NETWORK_SOCKETS && without->busy > 0)
		harm.kind = GP_HARM_SOCKETS;
	else if (had_gdr & ~has_gdr)
		harm = (struct gp_nccl_harm){GP_HARM_HOST_MEMORY, had_gdr & ~has_gdr,
					     gp_mask_count(had_gdr & ~has_gdr),
					     gp_mask_count(input->gpus)};
	else if (with->busy < rails && has_gdr == had_gdr)
		harm = (struct gp_nccl_harm){GP_HARM_IDLE_RAILS, input->gpus, rails - with->busy,
					     rails};
	return harm;
}

/* Sets the variables one by one, and takes back each that makes the paths worse. */
void gp_nccl_judge(const struct gp_nccl_node *input, const struct gp_nccl_settings *settings,
		   struct gp_nccl_verdict *verdict)
{
	struct gp_nccl_settings kept = {0};
	struct gp_nccl_paths trial;

	*verdict = (struct gp_nccl_verdict){0};
	/* The file has been read, and cannot be taken back. */
	kept.values[GP_NCCL_TOPO_FILE] = settings->values[GP_NCCL_TOPO_FILE];
	gp_nccl_find_paths(input, &kept, &verdict->unharmed);
	for (enum gp_nccl_variable i = 0; i < GP_NCCL_VARIABLE_COUNT; i++) {
		if (kept.values[i] == settings->values[i])
			continue;
		kept.values[i] = settings->values[i];
		gp_nccl_find_paths(input, &kept, &trial);
		verdict->harms[i] = compare(input, &verdict->unharmed, &trial);
		if (verdict->harms[i].kind == GP_HARMLESS)
			verdict->unharmed = trial;
		else
			kept.values[i] = NULL;
	}
}

void gp_nccl_setting_describe(const struct gp_nccl_settings *settings,
			      enum gp_nccl_variable variable, struct gp_text *text)
{
	static const char *const places[] = {
		[GP_FROM_GPUPOD] = "",
		[GP_FROM_PROFILE] = " in the node's profile",
		[GP_FROM_SITE] = " in gpupod.conf",
		[GP_FROM_USER] = "",
		[GP_FROM_USERS_NCCL_CONF] = " in your nccl.conf",
		[GP_FROM_NODES_NCCL_CONF] = " in /etc/nccl.conf",
	};

	gp_text_add(text, "is '%.100s'%s", settings->values[variable],
		    places[settings->origins[variable]]);
}

void gp_nccl_harm_describe(const struct gp_nccl_settings *settings, enum gp_nccl_variable variable,
			   const struct gp_nccl_harm *harm, struct gp_text *text)
{
	gp_nccl_setting_describe(settings, variable, text);
	switch (harm->kind) {
	case GP_HARMLESS:
		break;
	case GP_HARM_IDLE_RAILS:
		gp_text_add(text, ", so NCCL will leave %u of the GPUs' %u rails idle", harm->count,
			    harm->total);
		break;
	case GP_HARM_HOST_MEMORY:
		gp_text_add(text,
			    ", so NCCL will send through host memory, without GPUDirect RDMA, for "
			    "%u of %u GPUs",
			    harm->count, harm->total);
		break;
	case GP_HARM_SOCKETS:
		gp_text_put(text, ", so NCCL will use sockets and leave the rails idle");
		break;
	case GP_HARM_DEAD_END:
		gp_text_put(text, ", so NCCL will take ports that lead to no other node");
		break;
	case GP_HARM_NO_NETWORK:
		gp_text_put(text, ", so NCCL will find no network and fail to start");
		break;
	}
}
