#include "cli/monitor/slurmd.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/monitor/plugstack.h"
#include "cluster/slurm_abi.h"
#include "common/config/config.h"
#include "common/os/child.h"

struct host_names {
	char full[HOST_NAME_MAX + 1];
	char brief[HOST_NAME_MAX + 1];
};

#if GP_SLURM_SHOWS_SETTINGS
static const slurm_conf_t *load_settings(void)
{
	return &slurm_conf;
}

static const char *node_on(const char *host)
{
	return slurm_conf_get_nodename(host);
}
#else
static const slurm_conf_t *load_settings(void)
{
	slurm_conf_t *settings = NULL;

	return slurm_load_ctl_conf(0, &settings) == SLURM_SUCCESS ? settings : NULL;
}

static const char *node_on(const char *host)
{
	(void)host;
	return NULL;
}
#endif

/* In slurmd's own order. A dynamic node has its host's name. */
static const char *name_node(const struct host_names *host)
{
	const char *const hosts[] = {host->brief, host->full, "localhost"};
	const char *node = NULL;

	for (size_t i = 0; !node && i < GP_LENGTH(hosts); i++)
		node = node_on(hosts[i]);
	return node ? node : host->brief;
}

static void expand(const char *pattern, const char *node, const char *host, char path[PATH_MAX])
{
	struct gp_text text = {0};

	for (const char *at = pattern; at && *at; at++) {
		if (at[0] == '%' && (at[1] == 'n' || at[1] == 'h'))
			gp_text_put(&text, *++at == 'n' ? node : host);
		else
			gp_text_append(&text, at, 1);
	}
	gp_copy_string(path, PATH_MAX, gp_text_string(&text));
	gp_text_free(&text);
}

/* libslurm exits if it cannot use the file, which costs only this stage. */
static const slurm_conf_t *read_slurm_conf(struct gp_child *child, struct gpupod_error *error)
{
	const char *const path = getenv("SLURM_CONF");

	if (!gp_child_stage(child, (struct gp_stage){.name = "Slurm's library"}, error)) {
		gp_fail(error, "cannot read slurm.conf, as %s; see what `scontrol ping` says",
			error->message);
		return NULL;
	}
	/* Slurm would wait a minute for a missing file, or look for another cluster. */
	if (path && access(path, R_OK) != 0) {
		gp_fail(error, "SLURM_CONF: %s: %s", path, strerror(errno));
		return NULL;
	}
	slurm_init(NULL);

	const slurm_conf_t *const settings = load_settings();
	if (!settings)
		gp_fail(error, "cannot ask slurmctld for its settings: %s", slurm_strerror(errno));
	return settings;
}

static bool read_files(struct gp_child *child, const void *input, void *result,
		       struct gpupod_error *error)
{
	const struct host_names *const host = input;
	struct gp_slurmd *const slurmd = result;
	const slurm_conf_t *const settings = read_slurm_conf(child, &slurmd->unread);
	const char *const conf = getenv("SLURM_CONF"); /* which slurm_init() sets */
	const char *node = getenv("SLURMD_NODENAME");
	struct gp_text stack = {0};

	if (!node || !*node)
		node = settings ? name_node(host) : host->brief;
	gp_format_line(slurmd->node, sizeof(slurmd->node), "%s", node);
	gp_copy_string(slurmd->conf, sizeof(slurmd->conf), conf ? conf : "");
	if (settings) {
		expand(settings->slurmd_spooldir, node, host->brief, slurmd->spool);
		expand(settings->slurmd_logfile, node, host->brief, slurmd->log);
		slurmd->user = settings->slurmd_user_id;
	}
	if (settings && settings->plugstack)
		gp_text_put(&stack, settings->plugstack);
	else
		gp_config_path_of("plugstack.conf", &stack);
	return gp_child_stage(child, (struct gp_stage){.name = "plugstack.conf"}, error) &&
	       gp_plugstack_arguments(gp_text_string(&stack), slurmd->arguments,
				      sizeof(slurmd->arguments), error);
}

bool gp_slurmd_read(struct gp_slurmd *slurmd, struct gpupod_error *error)
{
	struct host_names host = {0};
	const struct gp_child_work work = {.first = {.name = "Slurm's configuration"},
					   .run = read_files,
					   .input = &host,
					   .result_size = sizeof(*slurmd)};

	gethostname(host.full, sizeof(host.full) - 1);
	memcpy(host.brief, host.full, strcspn(host.full, "."));
	if (gp_child_run(NULL, &work, slurmd, NULL, error) == GP_CHILD_DONE)
		return true;
	*slurmd = (struct gp_slurmd){0};
	return false;
}
