/* What the health checks are asked about: a whole node, or one step's part of it. */
#ifndef GPUPOD_HEALTH_SCOPE_H
#define GPUPOD_HEALTH_SCOPE_H

#include "common/config/config.h"
#include "common/node/node.h"
#include "common/node/user.h"

struct gp_scope {
	const struct gp_config *config;
	const struct gp_node *node;
	const struct gp_user *user; /* NULL for the readings that are the launcher's */
	gp_mask gpus;
	bool multi_gpu;
	bool has_unseen_gpus; /* the step holds more than `gpus`, but which is not known */
	bool multi_node;
	bool at_launch; /* read little, and find only what the step's user should be told */
	bool only_cuda; /* at a launch: ask only whether CUDA can run */
	bool afresh;    /* at a launch: take no answer from the cache */
};

/* Everything on the node that is in service, for `gpupod check`. */
struct gp_scope gp_scope_whole_node(const struct gp_config *config, const struct gp_node *node,
				    const struct gp_user *user);

/* The GPUs whose rails are judged. A GPU that is out of service leaves its rails in service. */
gp_mask gp_scope_rail_users(const struct gp_scope *scope);

/* Whether the port is a rail of those GPUs, whatever its state. */
bool gp_scope_has_rail(const struct gp_scope *scope, const struct gp_port *port);

/* The index of the next such port from `start` on; or the number of ports, if there is none. */
unsigned gp_scope_next_rail(const struct gp_scope *scope, unsigned start);

/* Likewise, for the rails that are active and RoCE. */
unsigned gp_scope_next_roce_rail(const struct gp_scope *scope, unsigned start);

/* Each declares `index` and visits those ports. */
#define gp_for_each_rail(index, scope)                                                             \
	for (unsigned index = gp_scope_next_rail(scope, 0); (index) < (scope)->node->ports.count;  \
	     (index) = gp_scope_next_rail(scope, (index) + 1))
#define gp_for_each_roce_rail(index, scope)                                                        \
	for (unsigned index = gp_scope_next_roce_rail(scope, 0);                                   \
	     (index) < (scope)->node->ports.count;                                                 \
	     (index) = gp_scope_next_roce_rail(scope, (index) + 1))

/* The first of the scope's rails, or NULL. */
const struct gp_port *gp_scope_first_rail(const struct gp_scope *scope);

/* Whether the scope has rails, and they are not plain netdevs. */
bool gp_scope_has_rdma(const struct gp_scope *scope);

/* Whether it has RoCE rails that are active. */
bool gp_scope_has_roce(const struct gp_scope *scope);

/* The value that the user, or else the site, gave a variable. NULL if neither, or if empty. */
const char *gp_scope_chosen(const struct gp_scope *scope, const char *name);

/* The value that a task will see: gp_scope_chosen(), or else the profile's, if it is fixed. */
const char *gp_scope_setting(const struct gp_scope *scope, const char *name);

/* gp_scope_setting() as NCCL reads a number; `otherwise` if it is unset or no number. */
long gp_scope_number(const struct gp_scope *scope, const char *name, long otherwise);

#endif
