#include "job_submit/policy.h"

#include <pwd.h>
#include <stdlib.h>

#include "common/words.h"

static bool index_nodes(struct gp_policy *policy, const char *path, struct gp_error *error)
{
	/* An editor that has emptied the file and not yet written it must not lift the rules. */
	if (policy->config.pod_count == 0)
		return gp_fail(error, "%s: there is no [pod NAME] section", path);

	for (unsigned i = 0; i < policy->config.pod_count; i++) {
		const struct gp_pod *const pod = &policy->config.pods[i];
		struct gp_pod_nodes *const nodes = &policy->nodes[i];

		if (!gp_hosts_add(&policy->hosts, pod->nodes, i, &nodes->count, &nodes->ranged,
				  error))
			return gp_fail(error, "%s:%u: pod %s: nodes: %s", path, pod->line,
				       pod->name, error->message);
	}
	gp_hosts_sort(&policy->hosts);
	return true;
}

static bool find_uid(struct gp_span user, uint32_t *uid)
{
	char name[256];
	char strings[16384];
	struct passwd entry;
	struct passwd *found = NULL;
	struct gp_error not_a_number;
	uint64_t number;

	if (user.length < sizeof(name)) {
		gp_copy_string(name, user.length + 1, user.start);
		getpwnam_r(name, &entry, strings, sizeof(strings), &found);
	}
	if (found)
		number = found->pw_uid;
	else if (!gp_parse_number(user, 0, UINT32_MAX, &number, &not_a_number))
		return false;
	*uid = (uint32_t)number;
	return true;
}

/* An account that has been deleted since it was listed is no reason to refuse the whole file. */
static bool resolve_exempt_users(struct gp_policy *policy, struct gp_error *error)
{
	struct gp_span user;
	size_t count = 0;

	for (const char *rest = policy->config.submit.exempt_users; gp_list_next(&rest, &user);)
		count++;
	if (count == 0)
		return true;
	policy->exempt = calloc(count, sizeof(*policy->exempt));
	if (!policy->exempt)
		return gp_fail_memory(error);

	for (const char *rest = policy->config.submit.exempt_users; gp_list_next(&rest, &user);) {
		if (find_uid(user, &policy->exempt[policy->exempt_count])) {
			policy->exempt_count++;
			continue;
		}
		gp_text_separate(&policy->unknown_users, ",");
		gp_text_append(&policy->unknown_users, user.start, user.length);
	}
	return !policy->unknown_users.failed || gp_fail_memory(error);
}

struct gp_policy *gp_policy_load(const char *path, struct gp_error *error)
{
	struct gp_policy *const policy = calloc(1, sizeof(*policy));

	if (!policy) {
		gp_fail_memory(error);
		return NULL;
	}
	if (gp_config_load(path, &policy->config, error) && index_nodes(policy, path, error) &&
	    resolve_exempt_users(policy, error))
		return policy;
	gp_policy_free(policy);
	return NULL;
}

void gp_policy_free(struct gp_policy *policy)
{
	if (!policy)
		return;
	for (size_t i = 0; i < policy->config.pod_count; i++)
		gp_text_free(&policy->nodes[i].ranged);
	gp_config_free(&policy->config);
	gp_hosts_free(&policy->hosts);
	gp_text_free(&policy->unknown_users);
	free(policy->exempt);
	free(policy);
}

bool gp_policy_exempts(const struct gp_policy *policy, uint32_t uid)
{
	for (size_t i = 0; i < policy->exempt_count; i++) {
		if (policy->exempt[i] == uid)
			return true;
	}
	return false;
}
