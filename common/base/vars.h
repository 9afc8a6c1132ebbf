/* An ordered list of environment variables, each with its origin. */
#ifndef GPUPOD_VARS_H
#define GPUPOD_VARS_H

#include <stdbool.h>
#include <stddef.h>

#include "common/base/error.h"
#include "common/base/text.h"

/* The most variables that one file may define. */
#define GP_MAX_FILE_VARS 1024

enum gp_origin {
	GP_FROM_GPUPOD, /* describes the plan: GPUPOD_GPUS and the like */
	GP_FROM_PROFILE,
	GP_FROM_SITE,
	GP_FROM_USER,
	/* These count as the user's too, but are not in the environment yet. */
	GP_FROM_USERS_NCCL_CONF,
	GP_FROM_NODES_NCCL_CONF,
};

struct gp_var {
	char *name;
	char *value;
	enum gp_origin origin;
};

/* Starts as {0}. After a failed allocation `failed` stays set, so a caller checks once. */
struct gp_vars {
	struct gp_var *items;
	size_t count;
	bool failed;
};

/* Copies the name and value, replacing any variable of that name in place. */
void gp_vars_set(struct gp_vars *vars, const char *name, const char *value, enum gp_origin origin);

/* Adds a line of an [env] section. Quotes around the value are dropped; a repeat is an error. */
bool gp_vars_define(struct gp_vars *vars, const char *name, const char *value,
		    enum gp_origin origin, struct gpupod_error *error);

/* The variable of that name, or NULL. */
const struct gp_var *gp_vars_find(const struct gp_vars *vars, const char *name);

/* These carry the variables to another process. Unpacking adds them to `vars`. */
void gp_vars_pack(const struct gp_vars *vars, struct gp_text *packed);
void gp_vars_unpack(struct gp_vars *vars, const char **cursor);

void gp_vars_remove(struct gp_vars *vars, const char *name);
void gp_vars_free(struct gp_vars *vars);

/* As getenv(), in a NULL-terminated array of NAME=value strings. */
const char *gp_environment_get(char *const environment[], const char *name);

/* A variable's value as a number; 0 if it is unset or anything else. */
unsigned gp_environment_number(char *const environment[], const char *name);

/* "gpupod", "profile", "site" or "user". */
const char *gp_origin_name(enum gp_origin origin);

#endif
