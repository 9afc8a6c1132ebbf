/* gpupod.conf, as gpupod.conf(5) describes it. */
#ifndef GPUPOD_CONFIG_H
#define GPUPOD_CONFIG_H

#include <stddef.h>
#include <stdint.h>

#include "common/base/array.h"
#include "common/base/error.h"
#include "common/base/settings.h"
#include "common/base/text.h"
#include "common/base/vars.h"

#define GP_CONFIG_NAME "gpupod.conf"
#define GP_DEFAULT_POD "gpupod"
#define GP_MAX_PODS 64

enum gp_partial_nodes {
	GP_PARTIAL_REJECT,
	GP_PARTIAL_COMPLETE,
	GP_PARTIAL_WARN,
};

enum gp_unconstrained {
	GP_UNCONSTRAINED_ROUTE,
	GP_UNCONSTRAINED_REJECT,
};

enum gp_submit_mode {
	GP_MODE_ENFORCE,
	GP_MODE_AUDIT,
};

/*
 * Lists are joined by single commas. What is unset is NULL or 0. The keys from `partitions` to
 * `memory_per_node` restate what Slurm knows, and Slurm's word beats theirs.
 */
struct gp_pod_config {
	char *name;               /* the node feature */
	unsigned line;            /* of its section, for messages; 0 if it has none */
	enum gp_submit_mode mode; /* its own, or else that of [submit] */
	char *partitions;
	char *nodes; /* a Slurm host list, which only Slurm's functions can validate */
	char *gpu_type;
	uint32_t gpus_per_node;
	uint32_t cpus_per_node;
	uint32_t memory_per_node; /* MB */
	bool dedicated;
	enum gp_partial_nodes partial_nodes;
	enum gp_unconstrained unconstrained;
	bool exclusive;
	char *nic_gres;
	uint32_t nics_per_node;
};

enum gp_updates {
	GP_UPDATES_REFUSE,
	GP_UPDATES_ALLOW,
};

struct gp_submit_config {
	enum gp_submit_mode mode;
	enum gp_updates updates;
	char *exempt_users;
	char *exempt_groups;
};

enum gp_switch {
	GP_ON,
	GP_OFF,
};

enum gp_check_mode {
	GP_CHECK_WARN,
	GP_CHECK_OFF,
	GP_CHECK_FAIL,
};

#define GP_SWITCH_WORDS "on", "off"
#define GP_CHECK_WORDS "warn", "off", "fail"

struct gp_node_config {
	enum gp_switch by_default;
	char *profile; /* NULL or "auto": detect it */
	enum gp_check_mode check;
	char *skip_checks;
	char *rails;
	char *gpus_out_of_service;
	char *rails_out_of_service;
	bool rails_isolated;
	enum gp_switch follow_workers;
	enum gp_switch widen_steps;
	char *topology;
	char *nccl_topology;
	char *profile_dir;
	char *history;
	bool drain;
	struct gp_share drain_limit;
	char *metrics_file;
};

/* {0} is the configuration of a node without a file. */
struct gp_config {
	struct gp_pod_config *pods;
	size_t pod_count;
	struct gp_submit_config submit;
	struct gp_node_config node;
	struct gp_vars env;
};

/* Who reads the file. Each skips the sections of the other, and any errors in them. */
enum gp_config_reader {
	GP_FOR_CONTROLLER = 1, /* [pod] and [submit] */
	GP_FOR_NODE = 2,       /* [node] and [env] */
	GP_FOR_BOTH = GP_FOR_CONTROLLER | GP_FOR_NODE,
};

/*
 * Each fills `config`, for gp_config_free(). On failure it is left as {0}, and the error names
 * the file and line. gp_config_load() then sets errno too: ENOENT means that there is no file.
 */
bool gp_config_load(const char *path, enum gp_config_reader purpose, struct gp_config *config,
		    struct gpupod_error *error);
bool gp_config_parse(const char *name, const char *text, size_t length,
		     enum gp_config_reader purpose, struct gp_config *config,
		     struct gpupod_error *error);

/* Gives a configuration that names no pod the one that the feature GP_DEFAULT_POD makes. */
bool gp_config_add_default_pod(struct gp_config *config, struct gpupod_error *error);

/* Adds the path of the file `name` beside slurm.conf. */
void gp_config_path_of(const char *name, struct gp_text *path);

/* Adds the path of the gpupod.conf beside slurm.conf. */
void gp_config_default_path(struct gp_text *path);

/* Adds the value of a key that is a path, with `node` for each %n and a percent sign for %%. */
void gp_config_expand_path(const char *pattern, const char *node, struct gp_text *path);

/* Names the plugstack arguments of the step that a command runs in. */
#define GP_PLUGSTACK_VARIABLE "GPUPOD_PLUGSTACK"

/* Set for the gpupod-monitor that the plugin starts after a check has stopped a launch. */
#define GP_STOPPED_LAUNCH_VARIABLE "GPUPOD_STOPPED_LAUNCH"

/* In a job that `partial_nodes = complete` has raised: the GPUs that it asked for on each node. */
#define GP_ASKED_GPUS_VARIABLE "SLURM_GPUPOD_ASKED_GPUS"

/* Sets one [node] key, over the file's value: for plugstack arguments and command options. */
bool gp_config_set_node_key(struct gp_config *config, const char *key, const char *value,
			    struct gpupod_error *error);

/* The value of a [node] key, or NULL. */
const char *gp_config_node_key(const struct gp_config *config, const char *key);

void gp_config_free(struct gp_config *config);

#endif
