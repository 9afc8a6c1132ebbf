#include "job_submit/hosts.h"

#include <stdlib.h>
#include <string.h>

#include "job_submit/slurm_abi.h"

/* The distinct names of `list`, or NULL if it is malformed, empty or past the limit. */
static gp_hostlist expand(const char *list)
{
	gp_hostlist names = slurm_hostlist_create(list);

	if (!names)
		return NULL;

	const int count = slurm_hostlist_count(names);
	if (count < 1 || count > GP_MAX_HOSTS) {
		slurm_hostlist_destroy(names);
		return NULL;
	}
	if (count > 1)
		slurm_hostlist_uniq(names);
	return names;
}

static bool add_names(struct gp_hosts *hosts, gp_hostlist names, unsigned pod, uint32_t count,
		      struct gp_error *error)
{
	struct gp_host *const grown =
		reallocarray(hosts->sorted, hosts->count + count, sizeof(*grown));

	if (!grown)
		return gp_fail_memory(error);
	hosts->sorted = grown;
	for (uint32_t i = 0; i < count; i++) {
		char *const name = slurm_hostlist_shift(names);

		if (!name)
			return gp_fail_memory(error);
		grown[hosts->count++] = (struct gp_host){(uint32_t)hosts->names.length, pod};
		gp_text_append(&hosts->names, name, strlen(name) + 1);
		free(name);
	}
	return !hosts->names.failed || gp_fail_memory(error);
}

bool gp_hosts_add(struct gp_hosts *hosts, const char *list, unsigned pod, uint32_t *count,
		  struct gp_text *ranged, struct gp_error *error)
{
	gp_hostlist names = strchr(list, '{') ? NULL : expand(list);

	if (!names)
		return gp_fail(error,
			       "'%.64s' is not a host list, such as pod[01-18], of up to %d nodes",
			       list, GP_MAX_HOSTS);

	char *shortest = slurm_hostlist_ranged_string_xmalloc(names);
	gp_text_append(ranged, shortest, strlen(shortest));
	slurm_xfree((void **)&shortest);

	*count = (uint32_t)slurm_hostlist_count(names);
	const bool added = add_names(hosts, names, pod, *count, error);
	slurm_hostlist_destroy(names);
	return added && (!ranged->failed || gp_fail_memory(error));
}

static int by_name(const void *left, const void *right, void *names)
{
	const struct gp_host *const a = left;
	const struct gp_host *const b = right;

	return strcmp((const char *)names + a->name, (const char *)names + b->name);
}

void gp_hosts_sort(struct gp_hosts *hosts)
{
	qsort_r(hosts->sorted, hosts->count, sizeof(*hosts->sorted), by_name, hosts->names.data);
}

void gp_hosts_free(struct gp_hosts *hosts)
{
	gp_text_free(&hosts->names);
	free(hosts->sorted);
	*hosts = (struct gp_hosts){0};
}

static gp_mask pods_of(const struct gp_hosts *hosts, const char *name)
{
	const struct gp_host *const sorted = hosts->sorted;
	size_t first = 0;
	gp_mask pods = 0;

	for (size_t end = hosts->count; first < end;) {
		const size_t middle = first + (end - first) / 2;

		if (strcmp(hosts->names.data + sorted[middle].name, name) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	for (; first < hosts->count && !strcmp(hosts->names.data + sorted[first].name, name);
	     first++)
		pods |= gp_bit(sorted[first].pod);
	return pods;
}

void gp_hosts_match(const struct gp_hosts *hosts, const char *list, struct gp_node_list *match)
{
	match->count = 0;
	match->opaque = false;
	match->pods = 0;
	if (!list || !*list)
		return;

	gp_hostlist names = expand(list);
	match->opaque = !names || strchr(list, '{');
	if (!names)
		return;
	for (char *name; match->count < GP_MAX_HOSTS && (name = slurm_hostlist_shift(names));) {
		const gp_mask pods = pods_of(hosts, name);

		gp_for_each_bit (pod, pods)
			match->in_pod[pod] = match->pods & gp_bit(pod) ? match->in_pod[pod] + 1 : 1;
		match->pods |= pods;
		match->count++;
		free(name);
	}
	slurm_hostlist_destroy(names);
}
