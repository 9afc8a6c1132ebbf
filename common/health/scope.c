#include "common/health/scope.h"

#include <stdlib.h>
#include <string.h>

#include "common/node/out_of_service.h"

struct gp_scope gp_scope_whole_node(const struct gp_config *config, const struct gp_node *node,
				    const struct gp_user *user)
{
	return (struct gp_scope){.config = config,
				 .node = node,
				 .user = user,
				 .gpus = gp_gpus_in_service(node),
				 .multi_gpu = true,
				 .multi_node = true};
}

gp_mask gp_scope_rail_users(const struct gp_scope *scope)
{
	return scope->gpus | (scope->at_launch ? 0 : scope->node->out_of_service.gpus);
}

bool gp_scope_has_rail(const struct gp_scope *scope, const struct gp_port *port)
{
	const gp_mask users = port->home_gpus | port->gpus;

	return port->role == GP_PORT_RAIL && (!users || users & gp_scope_rail_users(scope));
}

unsigned gp_scope_next_rail(const struct gp_scope *scope, unsigned start)
{
	const struct gp_ports *const ports = &scope->node->ports;

	while (start < ports->count && !gp_scope_has_rail(scope, &ports->items[start]))
		start++;
	return start;
}

unsigned gp_scope_next_roce_rail(const struct gp_scope *scope, unsigned start)
{
	const struct gp_ports *const ports = &scope->node->ports;

	for (; start < ports->count; start++) {
		const struct gp_port *const port = &ports->items[start];

		if (port->link_layer == GP_LINK_ROCE && port->state == GP_PORT_ACTIVE &&
		    gp_scope_has_rail(scope, port))
			break;
	}
	return start;
}

const struct gp_port *gp_scope_first_rail(const struct gp_scope *scope)
{
	const struct gp_ports *const ports = &scope->node->ports;
	const unsigned first = gp_scope_next_rail(scope, 0);

	return first < ports->count ? &ports->items[first] : NULL;
}

bool gp_scope_has_rdma(const struct gp_scope *scope)
{
	const struct gp_port *const rail = gp_scope_first_rail(scope);

	return rail && rail->link_layer != GP_LINK_TCP;
}

bool gp_scope_has_roce(const struct gp_scope *scope)
{
	return gp_scope_next_roce_rail(scope, 0) < scope->node->ports.count;
}

static const char *first_value(const struct gp_scope *scope, const char *name,
			       const struct gp_vars *last_resort)
{
	const char *value = scope->user ? gp_user_setting(scope->user, name) : NULL;
	const struct gp_var *var = gp_vars_find(&scope->config->env, name);

	if (!var && last_resort) {
		var = gp_vars_find(last_resort, name);
		if (var && strstr(var->value, "${"))
			var = NULL;
	}
	if (!value && var)
		value = var->value;
	return value && value[0] ? value : NULL;
}

const char *gp_scope_chosen(const struct gp_scope *scope, const char *name)
{
	return first_value(scope, name, NULL);
}

const char *gp_scope_setting(const struct gp_scope *scope, const char *name)
{
	return first_value(scope, name, &scope->node->profile.env);
}

long gp_scope_number(const struct gp_scope *scope, const char *name, long otherwise)
{
	const char *const text = gp_scope_setting(scope, name);
	char *end = NULL;
	const long number = text ? strtol(text, &end, 0) : 0;

	return end == text ? otherwise : number;
}
