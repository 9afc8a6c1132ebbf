#include "cluster/policy.h"

#include <errno.h>
#include <stdlib.h>

#include "cluster/hostlist.h"

static bool check_nodes(const char *path, const struct gp_pod_config *pod,
			struct gpupod_error *error)
{
	if (!pod->nodes)
		return true;

	gp_hostlist names = strchr(pod->nodes, '{') ? NULL : gp_hostlist_read(pod->nodes);
	if (!names)
		return gp_fail(error,
			       "%s:%u: pod %s: nodes: '%.64s' is not a host list, such as "
			       "pod[01-18], of up to %d nodes",
			       path, pod->line, pod->name, pod->nodes, GP_MAX_HOSTS);
	slurm_hostlist_destroy(names);
	return true;
}

struct gp_config *gp_policy_load(const char *path, enum gp_config_reader purpose,
				 struct gpupod_error *error)
{
	struct gp_config *const policy = calloc(1, sizeof(*policy));
	bool good = policy ? !path || gp_config_load(path, purpose, policy, error)
			   : gp_fail_memory(error);
	const int cause = good || !policy ? EINVAL : errno;

	good = good && gp_config_add_default_pod(policy, error);
	for (size_t i = 0; good && i < policy->pod_count; i++)
		good = check_nodes(path, &policy->pods[i], error);
	if (good)
		return policy;
	gp_policy_free(policy);
	errno = cause;
	return NULL;
}

void gp_policy_free(struct gp_config *policy)
{
	if (policy)
		gp_config_free(policy);
	free(policy);
}
