#include "common/config/config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/file.h"
#include "common/base/ini.h"
#include "common/base/words.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

#define KEYWORDS(...)                                                                              \
	.keywords = (const char *const[])                                                          \
	{                                                                                          \
		__VA_ARGS__, NULL                                                                  \
	}
#define POD(field, kind)                                                                           \
	.key = #field, .type = (kind), .offset = offsetof(struct gp_pod_config, field)
#define SUBMIT(field, kind)                                                                        \
	.key = #field, .type = (kind), .offset = offsetof(struct gp_submit_config, field)
#define NODE(name, field, kind)                                                                    \
	.key = (name), .type = (kind), .offset = offsetof(struct gp_node_config, field)

#define POD_MODE_ROW 0
static const struct gp_setting pod_keys[] = {
	{POD(mode, GP_SETTING_KEYWORD), KEYWORDS("enforce", "audit")},
	{POD(partitions, GP_SETTING_LIST)},
	{POD(nodes, GP_SETTING_LIST)},
	{POD(gpu_type, GP_SETTING_NAME)},
	{POD(gpus_per_node, GP_SETTING_NUMBER), .most = 1024},
	{POD(cpus_per_node, GP_SETTING_NUMBER), .most = 65533},
	{POD(memory_per_node, GP_SETTING_NUMBER), .most = UINT32_MAX},
	{POD(dedicated, GP_SETTING_YES_NO)},
	{POD(partial_nodes, GP_SETTING_KEYWORD), KEYWORDS("reject", "complete", "warn")},
	{POD(unconstrained, GP_SETTING_KEYWORD), KEYWORDS("route", "reject")},
	{POD(exclusive, GP_SETTING_YES_NO)},
	{POD(nic_gres, GP_SETTING_NAME)},
	{POD(nics_per_node, GP_SETTING_NUMBER), .most = 1024},
	{0},
};

static const struct gp_setting submit_keys[] = {
	{SUBMIT(mode, GP_SETTING_KEYWORD), KEYWORDS("enforce", "audit")},
	{SUBMIT(updates, GP_SETTING_KEYWORD), KEYWORDS("refuse", "allow")},
	{SUBMIT(exempt_users, GP_SETTING_LIST)},
	{SUBMIT(exempt_groups, GP_SETTING_LIST)},
	{0},
};

static const struct gp_setting node_keys[] = {
	{NODE("default", by_default, GP_SETTING_KEYWORD), KEYWORDS(GP_SWITCH_WORDS)},
	{NODE("profile", profile, GP_SETTING_NAME)},
	{NODE("check", check, GP_SETTING_KEYWORD), KEYWORDS(GP_CHECK_WORDS)},
	{NODE("skip_checks", skip_checks, GP_SETTING_LIST)},
	{NODE("rails", rails, GP_SETTING_LIST)},
	{NODE("gpus_out_of_service", gpus_out_of_service, GP_SETTING_LIST)},
	{NODE("rails_out_of_service", rails_out_of_service, GP_SETTING_LIST)},
	{NODE("rails_isolated", rails_isolated, GP_SETTING_YES_NO)},
	{NODE("follow_workers", follow_workers, GP_SETTING_KEYWORD), KEYWORDS("yes", "no")},
	{NODE("widen_steps", widen_steps, GP_SETTING_KEYWORD), KEYWORDS("yes", "no")},
	{NODE("topology", topology, GP_SETTING_TEXT)},
	{NODE("nccl_topology", nccl_topology, GP_SETTING_TEXT)},
	{NODE("profile_dir", profile_dir, GP_SETTING_TEXT)},
	{NODE("history", history, GP_SETTING_PATH)},
	{NODE("drain", drain, GP_SETTING_YES_NO)},
	{NODE("drain_limit", drain_limit, GP_SETTING_SHARE)},
	{NODE("metrics_file", metrics_file, GP_SETTING_PATH)},
	{0},
};

enum section {
	SECTION_POD,
	SECTION_SUBMIT,
	SECTION_NODE,
	SECTION_ENV,
	SECTION_UNKNOWN, /* also before the first title */
};

struct reader {
	struct gp_config *config;
	enum gp_config_reader purpose;
	enum section section;
	struct gpupod_error why_unknown; /* the first error of an unknown section; else empty */
	bool has_known_key;              /* in that section */
	struct gpupod_error unclaimed;   /* that of the first such section without one */
	gp_mask pod_given[GP_MAX_PODS];
	gp_mask submit_given;
	gp_mask node_given;
};

static bool is_feature_name(struct gp_span name)
{
	return strspn(name.start, LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.=") ==
	       name.length;
}

static bool add_pod(struct gp_config *config, struct gp_span name, unsigned line,
		    struct gpupod_error *error)
{
	if (name.length == 0)
		return gp_fail(error, "a pod needs its node feature as a name: [pod gpupod]");
	if (!is_feature_name(name))
		return gp_fail(error, "'%.*s' is not the name of one node feature", GP_SPAN(name));
	for (size_t i = 0; i < config->pod_count; i++) {
		if (gp_span_equals(name, config->pods[i].name))
			return gp_fail(error, "pod %s is already defined on line %u",
				       config->pods[i].name, config->pods[i].line);
	}
	if (config->pod_count == GP_MAX_PODS)
		return gp_fail(error, "more than the limit of %d pods", GP_MAX_PODS);

	struct gp_pod_config *const pods =
		reallocarray(config->pods, config->pod_count + 1, sizeof(*pods));
	if (!pods)
		return gp_fail_memory(error);
	config->pods = pods;

	char *const copy = strndup(name.start, name.length);
	pods[config->pod_count++] = (struct gp_pod_config){
		.name = copy, .line = line, .mode = config->submit.mode, .exclusive = true};
	return copy || gp_fail_memory(error);
}

static bool reads(const struct reader *reader, enum section section)
{
	if (section == SECTION_UNKNOWN)
		return reader->purpose == GP_FOR_BOTH;
	return reader->purpose & (section <= SECTION_SUBMIT ? GP_FOR_CONTROLLER : GP_FOR_NODE);
}

static enum section split_title(const char *title, struct gp_span *name)
{
	static const char *const kinds[] = {
		[SECTION_POD] = "pod",
		[SECTION_SUBMIT] = "submit",
		[SECTION_NODE] = "node",
		[SECTION_ENV] = "env",
	};
	struct gp_span kind = gp_trimmed(title);
	enum section section = 0;

	kind.length = strcspn(kind.start, " \t]");
	*name = gp_trimmed(kind.start + kind.length);
	while (section < SECTION_UNKNOWN && !gp_span_equals_ignoring_case(kind, kinds[section]))
		section++;
	return section;
}

static void end_section(struct reader *reader)
{
	if (!reader->has_known_key && !*reader->unclaimed.message)
		reader->unclaimed = reader->why_unknown;
	*reader->why_unknown.message = '\0';
	reader->has_known_key = false;
}

static bool on_section(void *context, const char *title, unsigned line, struct gpupod_error *error)
{
	struct reader *const reader = context;
	struct gp_span name;

	end_section(reader);
	reader->section = split_title(title, &name);
	if (reader->section == SECTION_UNKNOWN)
		return gp_fail(error,
			       "unknown section [%s]; there are [pod NAME], [submit], [node] and "
			       "[env]",
			       title);
	if (!reads(reader, reader->section))
		return true;
	if (reader->section == SECTION_POD)
		return add_pod(reader->config, name, line, error);
	return name.length == 0 || gp_fail(error, "[%s]: only a pod's section has a name", title);
}

static bool on_entry(void *context, const char *key, const char *value, struct gpupod_error *error)
{
	struct reader *const reader = context;
	struct gp_config *const config = reader->config;

	if (!reads(reader, reader->section))
		return true;
	if (reader->section == SECTION_POD)
		return gp_settings_set(pod_keys, &config->pods[config->pod_count - 1],
				       &reader->pod_given[config->pod_count - 1], key, value,
				       error);
	if (reader->section == SECTION_SUBMIT)
		return gp_settings_set(submit_keys, &config->submit, &reader->submit_given, key,
				       value, error);
	if (reader->section == SECTION_NODE)
		return gp_settings_set(node_keys, &config->node, &reader->node_given, key, value,
				       error);
	return gp_vars_define(&config->env, key, value, GP_FROM_SITE, error);
}

static enum section guess_from_title(const char *title)
{
	const char *const start = gp_trimmed(title).start;
	struct gp_span name;

	if (strncasecmp(start, "node", 4) == 0 || strncasecmp(start, "env", 3) == 0)
		return SECTION_NODE;
	return split_title(title, &name);
}

static enum section guess_from_key(const char *key)
{
	if (gp_settings_find(pod_keys, key) || gp_settings_find(submit_keys, key))
		return SECTION_POD;
	if (gp_settings_find(node_keys, key))
		return SECTION_NODE;
	return strpbrk(key, LOWER_CASE) ? SECTION_UNKNOWN : SECTION_ENV;
}

/* A section with a mistyped title is told by how that starts, or else by its keys. */
static bool is_anothers_error(void *context, const char *title, const char *key,
			      struct gpupod_error *error)
{
	struct reader *const reader = context;

	if (title) {
		end_section(reader);
		reader->section = guess_from_title(title);
	}
	if (reader->section != SECTION_UNKNOWN)
		return !reads(reader, reader->section);
	if (!*reader->why_unknown.message)
		reader->why_unknown = *error;

	const enum section owner = key ? guess_from_key(key) : SECTION_UNKNOWN;
	reader->has_known_key |= owner != SECTION_UNKNOWN;
	*error = reader->why_unknown;
	return !reads(reader, owner);
}

/* What nothing tells may be a pod, whose section alone means something without a key. */
static bool has_no_lost_pod(struct reader *reader, struct gpupod_error *error)
{
	end_section(reader);
	return !*reader->unclaimed.message || !reads(reader, SECTION_POD) ||
	       gp_fail(error, "%s", reader->unclaimed.message);
}

bool gp_config_parse(const char *name, const char *text, size_t length,
		     enum gp_config_reader purpose, struct gp_config *config,
		     struct gpupod_error *error)
{
	static const struct gp_ini_handlers handlers = {on_section, on_entry, is_anothers_error};
	struct reader reader = {.config = config, .purpose = purpose, .section = SECTION_UNKNOWN};

	*config = (struct gp_config){0};
	if (!gp_ini_parse(name, text, length, &handlers, &reader, error) ||
	    !has_no_lost_pod(&reader, error)) {
		gp_config_free(config);
		return false;
	}
	for (size_t i = 0; i < config->pod_count; i++) {
		if (!(reader.pod_given[i] & gp_bit(POD_MODE_ROW)))
			config->pods[i].mode = config->submit.mode;
	}
	return true;
}

bool gp_config_add_default_pod(struct gp_config *config, struct gpupod_error *error)
{
	return config->pod_count > 0 || add_pod(config, gp_trimmed(GP_DEFAULT_POD), 0, error);
}

bool gp_config_load(const char *path, enum gp_config_reader purpose, struct gp_config *config,
		    struct gpupod_error *error)
{
	struct gp_text text = {0};

	*config = (struct gp_config){0};
	const bool read = gp_file_read(AT_FDCWD, path, GP_INI_MAX_BYTES, &text, error);
	const int cause = read ? EINVAL : errno;
	const bool good = read && gp_config_parse(path, gp_text_string(&text), text.length, purpose,
						  config, error);

	gp_text_free(&text);
	errno = cause;
	return good;
}

bool gp_config_set_node_key(struct gp_config *config, const char *key, const char *value,
			    struct gpupod_error *error)
{
	gp_mask given = 0;

	return gp_settings_set(node_keys, &config->node, &given, key, value, error);
}

const char *gp_config_node_key(const struct gp_config *config, const char *key)
{
	const struct gp_setting *const row = gp_settings_find(node_keys, key);

	return row ? gp_settings_get(row, &config->node) : NULL;
}

/* Slurm's daemons always set SLURM_CONF, for configless nodes too. */
void gp_config_path_of(const char *name, struct gp_text *path)
{
	const char *slurm_conf = getenv("SLURM_CONF");

	if (!slurm_conf || !*slurm_conf)
		slurm_conf = GP_SLURM_CONF_DIR "/";

	const char *const slash = strrchr(slurm_conf, '/');
	gp_text_add(path, "%.*s%s", slash ? (int)(slash + 1 - slurm_conf) : 0, slurm_conf, name);
}

void gp_config_default_path(struct gp_text *path)
{
	gp_config_path_of(GP_CONFIG_NAME, path);
}

void gp_config_expand_path(const char *pattern, const char *node, struct gp_text *path)
{
	for (const char *mark; (mark = strchr(pattern, '%')) && mark[1]; pattern = mark + 2) {
		gp_text_append(path, pattern, (size_t)(mark - pattern));
		gp_text_put(path, mark[1] == 'n' ? node : "%");
	}
	gp_text_put(path, pattern);
}

void gp_config_free(struct gp_config *config)
{
	for (size_t i = 0; i < config->pod_count; i++) {
		free(config->pods[i].name);
		gp_settings_free(pod_keys, &config->pods[i]);
	}
	free(config->pods);
	gp_settings_free(submit_keys, &config->submit);
	gp_settings_free(node_keys, &config->node);
	gp_vars_free(&config->env);
	*config = (struct gp_config){0};
}
