/* What a user can choose for a step, by option or by variable. */
#ifndef GPUPOD_OPTIONS_H
#define GPUPOD_OPTIONS_H

#include "common/base/error.h"
#include "common/config/config.h"

/* The most tasks that a step can have on a node. */
#define GP_MAX_TASKS 4096

enum gp_bind {
	GP_BIND_SOCKET,
	GP_BIND_LOCAL,
	GP_BIND_NONE,
};

enum gp_map {
	GP_MAP_CYCLIC,
	GP_MAP_BLOCK,
	GP_MAP_FIRST,
};

enum gp_visible {
	GP_VISIBLE_ALL,
	GP_VISIBLE_OWN,
	GP_VISIBLE_FIRST,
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

/* {0} holds the defaults. */
struct gp_options {
	enum gp_switch enabled;
	enum gp_bind bind;
	enum gp_map map;
	enum gp_visible visible;
	enum gp_check_mode check;
	bool verbose;
	const char *given[GP_OPTION_COUNT]; /* the keyword of each choice that was made, or NULL */
};

struct gp_option {
	const char *key;      /* "bind", for the library; NULL if it is the launcher's to act on */
	const char *name;     /* "gpupod-bind" */
	const char *variable; /* "GPUPOD_BIND" */
	/*
	 * "SLURM_GPUPOD_BIND", which Slurm passes on even under --export=NONE. It carries the
	 * variable to the nodes, or else the job's option to the programs of its steps.
	 */
	const char *forwarded;
	const char *argument; /* "socket|local|none", or NULL for a flag */
	const char *help;
	const char *const *keywords; /* in the order of its enum; for a flag, yes and no in turn */
};

extern const struct gp_option gp_option_table[GP_OPTION_COUNT];

/* Stores one choice. A flag's value is NULL, or a variable's 1, 0, yes, no, on or off. */
bool gp_options_set(struct gp_options *options, enum gp_option_id id, const char *value,
		    struct gpupod_error *error);

/*
 * Takes each choice not yet given from its variable, or else from the job's option. An empty
 * variable counts as unset.
 */
bool gp_options_read(struct gp_options *options, char *const environment[],
		     struct gpupod_error *error);

#endif
