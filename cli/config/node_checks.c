#include "cli/config/node_checks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/hostlist.h"

#define NUMA_FIX                                                                                   \
	"if a socket has several NUMA nodes, as on a DGX A100, set "                               \
	"SlurmdParameters=numa_node_as_socket, count each NUMA node in Sockets=, and give each "   \
	"GPU its NUMA node's Cores= in gres.conf"

#define DELETE_KEY "gpupod goes by Slurm here, so delete the key, or correct slurm.conf"

struct comparison {
	const struct gp_site *site;
	const struct gp_pod *pod;
	const struct gp_pod_config *keys;
	bool *listed; /* in the key `nodes`; parallel to the snapshot's nodes */
	struct gp_mismatches *found;
};

struct subject {
	const struct gp_cluster_node *node;
	const struct gp_kind *kind;
	bool listed;
};

/* Each test returns false if the node fails it, and says how. */
struct node_check {
	const char *id;
	enum gp_severity severity;
	bool regular_only;
	bool (*test)(const struct comparison *comparison, const struct subject *subject,
		     struct gpupod_error *wrong);
	const char *fix;
};

static bool test_listed(const struct comparison *comparison, const struct subject *subject,
			struct gpupod_error *wrong)
{
	return !comparison->keys->nodes || subject->listed ||
	       gp_fail(wrong, "has the pod's feature, but is missing from `nodes`");
}

static bool test_feature(const struct comparison *comparison, const struct subject *subject,
			 struct gpupod_error *wrong)
{
	return subject->kind->pods & comparison->pod->bit || !subject->listed ||
	       gp_fail(wrong, "is in `nodes`, but lacks the pod's feature");
}

static bool test_likeness(const struct comparison *comparison, const struct subject *subject,
			  struct gpupod_error *wrong)
{
	const struct gp_hardware *const usual = comparison->pod->hardware;
	const char *const gres = subject->node->hardware.gres;

	return !usual || !(subject->kind->odd_in & comparison->pod->bit) ||
	       gp_fail(wrong, "has Gres=%s, where the pod's other nodes have %u GPUs%s%.*s",
		       *gres ? gres : "(null)", usual->gpus,
		       usual->gpu_type.length ? " of type " : "", GP_SPAN(usual->gpu_type));
}

static bool same_count(uint64_t has, const char *what, const char *key, uint32_t configured,
		       struct gpupod_error *wrong)
{
	return !configured || has == configured ||
	       gp_fail(wrong, "has %" PRIu64 " %s, but %s = %u", has, what, key, configured);
}

static bool test_gpu_type(const struct comparison *comparison, const struct subject *subject,
			  struct gpupod_error *wrong)
{
	const char *const key = comparison->keys->gpu_type;
	const struct gp_span type = subject->node->hardware.gpu_type;

	return !key || gp_span_equals(type, key) ||
	       gp_fail(wrong, "has GPUs of type '%.*s', but gpu_type = %s", GP_SPAN(type), key);
}

static bool test_gpus(const struct comparison *comparison, const struct subject *subject,
		      struct gpupod_error *wrong)
{
	return same_count(subject->node->hardware.gpus, "GPUs", "gpus_per_node",
			  comparison->keys->gpus_per_node, wrong);
}

static bool test_cpus(const struct comparison *comparison, const struct subject *subject,
		      struct gpupod_error *wrong)
{
	return same_count(subject->node->hardware.cpus, "CPUs for jobs", "cpus_per_node",
			  comparison->keys->cpus_per_node, wrong);
}

/* Like nodes differ by a few MB, and the pod's figure is then the least. */
static bool test_memory(const struct comparison *comparison, const struct subject *subject,
			struct gpupod_error *wrong)
{
	const uint32_t least = comparison->keys->memory_per_node;
	const uint32_t memory = subject->node->hardware.memory;

	return (memory >= least && memory <= least + least / 100ULL) ||
	       same_count(memory, "MB for jobs", "memory_per_node", least, wrong);
}

static bool test_nics(const struct comparison *comparison, const struct subject *subject,
		      struct gpupod_error *wrong)
{
	const struct gp_pod_config *const keys = comparison->keys;

	if (!keys->nic_gres)
		return true;

	const uint64_t count = gp_hardware_count_named(&subject->node->hardware, keys->nic_gres);
	return same_count(count, keys->nic_gres, "nics_per_node", keys->nics_per_node, wrong) &&
	       (count || gp_fail(wrong, "has no %s, which nic_gres names", keys->nic_gres));
}

/* The first partition of the node that the key `partitions` lists, or does not. */
static const char *find_partition(const struct comparison *comparison,
				  const struct subject *subject, bool listed)
{
	const struct gp_snapshot *const snapshot = comparison->site->snapshot;

	for (size_t i = 0; comparison->keys->partitions && i < snapshot->partition_count; i++) {
		const struct gp_partition *const partition = &snapshot->partitions[i];

		if (gp_kind_is_in(subject->kind, partition) &&
		    gp_list_contains(comparison->keys->partitions, partition->name) == listed)
			return partition->name;
	}
	return NULL;
}

static bool test_partitions(const struct comparison *comparison, const struct subject *subject,
			    struct gpupod_error *wrong)
{
	const char *const name = find_partition(comparison, subject, false);

	return !name ||
	       gp_fail(wrong, "is in partition %s, which is missing from `partitions`", name);
}

static bool test_dedicated(const struct comparison *comparison, const struct subject *subject,
			   struct gpupod_error *wrong)
{
	const char *const name = find_partition(comparison, subject, true);

	return !comparison->keys->dedicated || subject->kind->pods & comparison->pod->bit ||
	       !name ||
	       gp_fail(wrong, "is in partition %s and not in the pod, but dedicated = yes", name);
}

/* Slurm shows the sockets of a GRES, as in gpu:8(S:1,3), when it knows the GRES's cores. */
static bool test_numa(const struct comparison *comparison, const struct subject *subject,
		      struct gpupod_error *wrong)
{
	return (strcasestr(comparison->site->snapshot->slurmd_parameters, "_as_socket") &&
		strstr(subject->node->hardware.gres, "(S:")) ||
	       gp_fail(wrong, "a step with `srun -c` can get no core beside some of its GPUs");
}

static const struct node_check checks[] = {
	{"node-missing", GP_SEVERITY_WARN, true, test_listed, DELETE_KEY},
	{"node-feature", GP_SEVERITY_FAIL, false, test_feature,
	 "the rules do not cover them: add the pod's name to their Features= in slurm.conf, or "
	 "delete the key"},
	{"odd-node", GP_SEVERITY_NOTE, false, test_likeness,
	 "nothing need be done: a multi-node job gets such a node only with all its GPUs"},
	{"gpu-type", GP_SEVERITY_WARN, true, test_gpu_type, DELETE_KEY},
	{"gpu-count", GP_SEVERITY_WARN, true, test_gpus, DELETE_KEY},
	{"cpu-count", GP_SEVERITY_WARN, true, test_cpus, DELETE_KEY},
	{"memory", GP_SEVERITY_WARN, true, test_memory, DELETE_KEY},
	{"nic-count", GP_SEVERITY_WARN, true, test_nics,
	 "correct nic_gres, or the nodes' Gres= in slurm.conf; without nics_per_node a job gets "
	 "all that a node has"},
	{"partition-missing", GP_SEVERITY_WARN, true, test_partitions,
	 "the rules hold there all the same, so add it to the key, or delete the key"},
	{"dedicated", GP_SEVERITY_WARN, false, test_dedicated,
	 "that partition binds no job: set dedicated = no, or take them out of it"},
	{"numa-sockets", GP_SEVERITY_NOTE, true, test_numa, NUMA_FIX},
};

static bool fails(const struct comparison *comparison, const struct node_check *check, size_t index,
		  struct gpupod_error *wrong)
{
	const struct gp_site *const site = comparison->site;
	const struct subject subject = {
		&site->snapshot->nodes[index],
		&site->kinds.all[site->kinds.set_of_node[index]->kind],
		comparison->listed[index],
	};

	return (!check->regular_only || gp_kind_is_regular(subject.kind, comparison->pod)) &&
	       !check->test(comparison, &subject, wrong);
}

/* Adds "NODES: detail" unless `names` is empty, and destroys the list. */
static void add_for_nodes(const struct comparison *comparison, struct gp_mismatch mismatch,
			  gp_hostlist names, const char *detail)
{
	struct gp_text nodes = {0};

	mismatch.pod = comparison->pod->name;
	gp_hostlist_finish(names, &nodes);
	comparison->found->failed |= nodes.failed;
	if (nodes.length)
		gp_mismatches_add(comparison->found, mismatch, "%s: %s", nodes.data, detail);
	gp_text_free(&nodes);
}

/* Nodes that are wrong in the same way share a line. */
static void run_check(const struct comparison *comparison, const struct node_check *check)
{
	const struct gp_snapshot *const snapshot = comparison->site->snapshot;
	bool *const named = calloc(snapshot->node_count + 1, sizeof(*named));
	struct gpupod_error wrong;
	struct gpupod_error other;

	comparison->found->failed |= !named;
	for (size_t first = 0; named && first < snapshot->node_count; first++) {
		if (named[first] || !fails(comparison, check, first, &wrong))
			continue;

		gp_hostlist names = slurm_hostlist_create(NULL);
		for (size_t i = first; i < snapshot->node_count; i++) {
			if (named[i] || !fails(comparison, check, i, &other) ||
			    strcmp(other.message, wrong.message) != 0)
				continue;
			named[i] = true;
			slurm_hostlist_push_host(names, snapshot->nodes[i].name);
		}
		add_for_nodes(comparison,
			      (struct gp_mismatch){.id = check->id,
						   .severity = check->severity,
						   .fix = check->fix},
			      names, wrong.message);
	}
	free(named);
}

static void find_listed_nodes(const struct comparison *comparison)
{
	const struct gp_snapshot *const snapshot = comparison->site->snapshot;
	gp_hostlist listed = slurm_hostlist_create(comparison->keys->nodes);
	gp_hostlist unknown = slurm_hostlist_create(NULL);

	for (char *name; (name = slurm_hostlist_shift(listed)); free(name)) {
		const struct gp_cluster_node *const node = gp_snapshot_node(snapshot, name);

		if (node)
			comparison->listed[node - snapshot->nodes] = true;
		else
			slurm_hostlist_push_host(unknown, name);
	}
	slurm_hostlist_destroy(listed);
	add_for_nodes(comparison,
		      (struct gp_mismatch){.id = "node-unknown",
					   .severity = GP_SEVERITY_WARN,
					   .fix = DELETE_KEY},
		      unknown, "is in `nodes`, but slurmctld shows no such node");
}

static void find_unknown_partitions(const struct comparison *comparison)
{
	const struct gp_site *const site = comparison->site;
	const struct gp_mismatch unknown = {"partition-unknown", GP_SEVERITY_WARN,
					    comparison->pod->name, NULL, DELETE_KEY};
	const char *rest = comparison->keys->partitions;

	for (struct gp_span name; gp_list_next(&rest, &name);) {
		const struct gp_partition *const partition =
			gp_snapshot_partition(site->snapshot, name);

		if (!partition || !(site->partitions[partition->index].pods & comparison->pod->bit))
			gp_mismatches_add(
				comparison->found, unknown,
				"Slurm has no partition %.*s that holds a node of the pod",
				GP_SPAN(name));
	}
}

void gp_check_pod(const struct gp_site *site, const struct gp_pod *pod, struct gp_mismatches *found)
{
	const struct comparison comparison = {
		site, pod, pod->config, calloc(site->snapshot->node_count + 1, sizeof(bool)), found,
	};

	found->failed |= !comparison.listed;
	if (!comparison.listed)
		return;
	find_listed_nodes(&comparison);
	find_unknown_partitions(&comparison);
	for (size_t i = 0; i < GP_LENGTH(checks); i++)
		run_check(&comparison, &checks[i]);
	free(comparison.listed);
}
