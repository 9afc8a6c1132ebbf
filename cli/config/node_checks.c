#include "cli/config/node_checks.h"

#include <inttypes.h>
#include <string.h>

#include "common/words.h"

#define NUMA_FIX                                                                                   \
	"if a socket has several NUMA nodes, as on a DGX A100, set "                               \
	"SlurmdParameters=numa_node_as_socket, count each NUMA node in Sockets=, and give each "   \
	"GPU its NUMA node's Cores= in gres.conf"

static bool is_listed(const struct gp_comparison *comparison, const struct gp_cluster_node *node)
{
	struct gp_node_list match;

	gp_hosts_match(&comparison->listed, node->name, &match);
	return match.pods;
}

/* A node that is both listed and marked. Any other has one mismatch, which explains the rest. */
static bool is_member(const struct gp_comparison *comparison, const struct gp_cluster_node *node)
{
	return gp_list_contains(node->features, comparison->pod->name) &&
	       is_listed(comparison, node);
}

static bool test_listed(const struct gp_comparison *comparison, const struct gp_cluster_node *node,
			struct gp_error *wrong)
{
	return !gp_list_contains(node->features, comparison->pod->name) ||
	       is_listed(comparison, node) ||
	       gp_fail(wrong, "has the pod's feature, but is missing from `nodes`");
}

static bool test_feature(const struct gp_comparison *comparison, const struct gp_cluster_node *node,
			 struct gp_error *wrong)
{
	return gp_list_contains(node->features, comparison->pod->name) ||
	       !is_listed(comparison, node) ||
	       gp_fail(wrong, "is in `nodes`, but lacks the pod's feature");
}

static bool same_count(uint64_t has, const char *what, const char *key, uint32_t configured,
		       struct gp_error *wrong)
{
	return has == configured ||
	       gp_fail(wrong, "has %" PRIu64 " %s, but %s = %u", has, what, key, configured);
}

static bool test_gpu_type(const struct gp_comparison *comparison,
			  const struct gp_cluster_node *node, struct gp_error *wrong)
{
	return !node->gpus || strcmp(node->gpu_type, comparison->pod->gpu_type) == 0 ||
	       gp_fail(wrong, "has GPUs of type '%s', but gpu_type = %s", node->gpu_type,
		       comparison->pod->gpu_type);
}

static bool test_gpus(const struct gp_comparison *comparison, const struct gp_cluster_node *node,
		      struct gp_error *wrong)
{
	return same_count(node->gpus, "GPUs", "gpus_per_node", comparison->pod->gpus_per_node,
			  wrong);
}

static bool test_cpus(const struct gp_comparison *comparison, const struct gp_cluster_node *node,
		      struct gp_error *wrong)
{
	return same_count(node->cpus, "CPUs for jobs", "cpus_per_node",
			  comparison->pod->cpus_per_node, wrong);
}

/* Like nodes differ by a few MB, and the pod's figure is then the least. */
static bool test_memory(const struct gp_comparison *comparison, const struct gp_cluster_node *node,
			struct gp_error *wrong)
{
	const uint32_t least = comparison->pod->memory_per_node;

	return !least || (node->memory >= least && node->memory <= least + least / 100ULL) ||
	       same_count(node->memory, "MB for jobs", "memory_per_node", least, wrong);
}

static bool test_nics(const struct gp_comparison *comparison, const struct gp_cluster_node *node,
		      struct gp_error *wrong)
{
	const struct gp_pod *const pod = comparison->pod;

	return !pod->nic_gres ||
	       same_count(gp_cluster_gres_count(node, pod->nic_gres), pod->nic_gres,
			  "nics_per_node", pod->nics_per_node, wrong);
}

/* The first partition of the node that the pod lists, or does not. */
static bool find_partition(const struct gp_comparison *comparison,
			   const struct gp_cluster_node *node, bool listed, struct gp_span *name)
{
	for (const char *cursor = node->partitions; gp_list_next(&cursor, name);) {
		if (gp_list_holds(comparison->pod->partitions, *name) == listed)
			return true;
	}
	return false;
}

static bool test_partitions(const struct gp_comparison *comparison,
			    const struct gp_cluster_node *node, struct gp_error *wrong)
{
	struct gp_span name;

	return !find_partition(comparison, node, false, &name) ||
	       gp_fail(wrong, "is in partition %.*s, which is missing from `partitions`",
		       GP_SPAN(name));
}

static bool test_dedicated(const struct gp_comparison *comparison,
			   const struct gp_cluster_node *node, struct gp_error *wrong)
{
	struct gp_span name;

	return !comparison->pod->dedicated ||
	       gp_list_contains(node->features, comparison->pod->name) ||
	       !find_partition(comparison, node, true, &name) ||
	       gp_fail(wrong, "is in partition %.*s and not in the pod, but dedicated = yes",
		       GP_SPAN(name));
}

/* Slurm shows the sockets of a GRES, as in gpu:8(S:1,3), when it knows the GRES's cores. */
static bool test_numa(const struct gp_comparison *comparison, const struct gp_cluster_node *node,
		      struct gp_error *wrong)
{
	const char *const parameters = comparison->cluster->settings->slurmd_params;

	return (parameters && strcasestr(parameters, "_as_socket") && strstr(node->gres, "(S:")) ||
	       gp_fail(wrong, "a step with `srun -c` can get no core beside some of its GPUs");
}

#define MAKE_EQUAL "correct the key, or the nodes' line in slurm.conf"

const struct gp_node_check gp_node_checks[] = {
	{"node-missing", GP_SEVERITY_FAIL, false, test_listed,
	 "add them to `nodes`, or take the feature off them in slurm.conf"},
	{"node-feature", GP_SEVERITY_FAIL, false, test_feature,
	 "add the pod's name to their Features= in slurm.conf, or take them out of `nodes`"},
	{"gpu-type", GP_SEVERITY_FAIL, true, test_gpu_type, MAKE_EQUAL},
	{"gpu-count", GP_SEVERITY_FAIL, true, test_gpus, MAKE_EQUAL},
	{"cpu-count", GP_SEVERITY_FAIL, true, test_cpus, MAKE_EQUAL},
	{"memory", GP_SEVERITY_FAIL, true, test_memory, MAKE_EQUAL},
	{"nic-count", GP_SEVERITY_FAIL, true, test_nics, MAKE_EQUAL},
	{"partition-missing", GP_SEVERITY_FAIL, true, test_partitions,
	 "add it to `partitions`, or its jobs pass the rules by"},
	{"dedicated", GP_SEVERITY_FAIL, false, test_dedicated,
	 "set dedicated = no, or take them out of the partition"},
	{"numa-sockets", GP_SEVERITY_NOTE, true, test_numa, NUMA_FIX},
	{0},
};

bool gp_node_fails(const struct gp_comparison *comparison, const struct gp_node_check *check,
		   size_t index, struct gp_error *wrong)
{
	const struct gp_cluster_node *const node = &comparison->cluster->nodes[index];

	return (!check->members_only || is_member(comparison, node)) &&
	       !check->test(comparison, node, wrong);
}
