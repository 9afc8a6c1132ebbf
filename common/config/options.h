/* What a user can choose for a step, by option or by variable. */
#ifndef GPUPOD_OPTIONS_H
#define GPUPOD_OPTIONS_H

#include "common/base/error.h"
#include "common/config/config.h"

enum gp_bind {
	GP_BIND_SOCKET,
	GP_BIND_LOCAL,
	GP_BIND_NONE,
};

enum gp_map {
	GP_MAP_CYCLIC,
	GP_MAP_BLOCK,
};

enum gp_visible {
	GP_VISIBLE_ALL,
	GP_VISIBLE_OWN,
	GP_VISIBLE_FIRST,
};

/* {0} holds the defaults. */
struct gp_options {
	enum gp_switch enabled;
	enum gp_bind bind;
	enum gp_map map;
	enum gp_visible visible;
	enum gp_check_mode check;
	bool verbose;
	gp_mask given; /* the gp_option_ids that the user chose */
};

enum gp_option_id {
	GP_OPTION_ENABLED,
	GP_OPTION_BIND,
	GP_OPTION_MAP,
	GP_OPTION_VISIBLE,
	GP_OPTION_CHECK,
	GP_OPTION_VERBOSE,
	GP_OPTION_COUNT,
};

struct gp_option {
	const char *name;     /* "gpupod-bind" */
	const char *variable; /* "GPUPOD_BIND" */
	const char *argument; /* "socket|local|none", or NULL for a flag */
	const char *help;
	const char *const *keywords; /* in the order of its enum; for a flag, yes and no in turn */
};

extern const struct gp_option gp_option_table[GP_OPTION_COUNT];

/* Stores one choice. A flag's value is NULL, or a variable's 1, 0, yes, no, on or off. */
bool gp_options_set(struct gp_options *options, enum gp_option_id id, const char *value,
		    struct gpupod_error *error);

/* Takes each choice not yet given from its variable. An empty variable counts as unset. */
bool gp_options_read(struct gp_options *options, char *const environment[],
		     struct gpupod_error *error);

/* Takes each choice not yet given from the site's configuration. */
void gp_options_default_to(struct gp_options *options, const struct gp_node_config *site);

#endif
