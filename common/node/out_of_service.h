/*
 * The GPUs and rails that the site has taken out on purpose; docs/checks.md has the recipe. Each
 * item of its two lists names a node and a part, as in "pod2:mlx5_3". Such parts keep their places
 * and numbers in the node.
 */
#ifndef GPUPOD_OUT_OF_SERVICE_H
#define GPUPOD_OUT_OF_SERVICE_H

#include "common/config/config.h"
#include "common/node/node.h"

#define GP_EVERY_NODE "*"

/* The key of [node] that lists each kind. */
extern const char *const gp_out_of_service_keys[GP_PART_KINDS];

struct gp_out_of_service_item {
	struct gp_span node;
	struct gp_span part;
};

/* What the node has under a part's name. */
enum gp_presence {
	GP_PART_ABSENT,
	GP_PART_IS_GPU,
	GP_PART_IS_PORT,
	GP_PART_IS_UNBOUND, /* a network function without a port */
};

/* The error quotes the text, and says what is wrong with it. */
bool gp_out_of_service_parse(struct gp_span text, enum gp_part_kind kind,
			     struct gp_out_of_service_item *item, struct gpupod_error *error);

/* Marks the node's GPUs and ports. Call it before the rails are chosen. */
void gp_out_of_service_mark(struct gp_node *node, const struct gp_node_config *config);

/*
 * Like gp_list_next(), for the parts that the list gives this node, each once. `*cursor` starts as
 * NULL. Malformed items are passed over.
 */
bool gp_out_of_service_next(const struct gp_node *node, enum gp_part_kind kind, const char **cursor,
			    struct gp_span *part);

bool gp_out_of_service_lists(const struct gp_node *node, enum gp_part_kind kind,
			     struct gp_span part);

/* How many of those parts have that presence. */
unsigned gp_out_of_service_count(const struct gp_node *node, enum gp_part_kind kind,
				 enum gp_presence presence);

enum gp_presence gp_part_presence(const struct gp_node *node, struct gp_span part);

gp_mask gp_gpus_in_service(const struct gp_node *node);

#endif
