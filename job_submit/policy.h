/* gpupod.conf made ready for decisions: host lists expanded and user names resolved. */
#ifndef GPUPOD_POLICY_H
#define GPUPOD_POLICY_H

#include "common/config.h"
#include "job_submit/hosts.h"

struct gp_pod_nodes {
	uint32_t count;
	struct gp_text ranged; /* as a host list */
};

/* Throughout the plugin, a gp_mask is a set of pods, by their place in `config.pods`. */
struct gp_policy {
	struct gp_config config;
	struct gp_pod_nodes nodes[GP_MAX_PODS];
	struct gp_hosts hosts;
	uint32_t *exempt;
	size_t exempt_count;
	struct gp_text unknown_users; /* the exempt_users that have no account here */
};

/* Returns a policy for gp_policy_free(), or NULL. A file that names no pod is an error. */
struct gp_policy *gp_policy_load(const char *path, struct gp_error *error);

/* Accepts NULL. */
void gp_policy_free(struct gp_policy *policy);

bool gp_policy_exempts(const struct gp_policy *policy, uint32_t uid);

static inline gp_mask gp_all_pods(const struct gp_config *config)
{
	return gp_mask_below((unsigned)config->pod_count);
}

#endif
