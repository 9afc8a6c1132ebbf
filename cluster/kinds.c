#include "cluster/kinds.h"

#include <stdlib.h>
#include <string.h>

struct entry {
	const struct gp_cluster_node *node;
	gp_mask pods;
};

gp_mask gp_pods_among(const char *features, const struct gp_config *config)
{
	gp_mask pods = 0;

	for (unsigned i = 0; i < config->pod_count; i++)
		pods |= gp_list_contains(features, config->pods[i].name) ? gp_bit(i) : 0;
	return pods;
}

static int compare_sets_of(const gp_mask *a, const gp_mask *b, size_t count)
{
	return memcmp(a, b, gp_set_words(count) * sizeof(gp_mask));
}

static int compare_kinds(const struct entry *a, const struct entry *b,
			 const struct gp_snapshot *snapshot)
{
	if (a->pods != b->pods)
		return a->pods < b->pods ? -1 : 1;

	const int order = compare_sets_of(a->node->partitions, b->node->partitions,
					  snapshot->partition_count);
	return order ? order : gp_hardware_compare(&a->node->hardware, &b->node->hardware);
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct gp_snapshot *const snapshot = context;
	const struct gp_cluster_node *const a = ((const struct entry *)left)->node;
	const struct gp_cluster_node *const b = ((const struct entry *)right)->node;
	int order = compare_kinds(left, right, snapshot);

	if (!order)
		order = strcmp(a->features, b->features);
	if (!order)
		order = strcmp(a->active_features, b->active_features);
	if (!order)
		order = compare_sets_of(a->reservations, b->reservations,
					snapshot->reservation_count);
	return order ? order : a->up - b->up;
}

/* What each node of the set adds to a count. */
static struct gp_node_count count_of_one(const struct gp_node_set *set,
					 const struct gp_snapshot *snapshot)
{
	struct gp_node_count one = {.all = 1, .available = set->up};

	for (size_t i = 0; i < snapshot->reservation_count; i++) {
		if (!gp_set_has(set->sample->reservations, i))
			continue;
		if (snapshot->reservations[i].cores_only)
			one.part_reserved = 1;
		else if (snapshot->reservations[i].active)
			one.available = 0;
	}
	return one;
}

static void add_count(struct gp_node_count *sum, struct gp_node_count count)
{
	sum->all += count.all;
	sum->available += count.available;
	sum->part_reserved += count.part_reserved;
}

static void fill(struct gp_kinds *kinds, struct gp_node_set *sets, const struct entry *entries,
		 const struct gp_snapshot *snapshot, const struct gp_config *config)
{
	struct gp_kind *kind = NULL;
	struct gp_node_set *set = NULL;
	struct gp_node_count one = {0};

	for (const struct entry *entry = entries; entry < entries + snapshot->node_count; entry++) {
		const struct gp_cluster_node *const node = entry->node;

		if (!kind || compare_kinds(entry - 1, entry, snapshot)) {
			kind = &kinds->all[kinds->count++];
			*kind = (struct gp_kind){.hardware = &node->hardware,
						 .partitions = node->partitions,
						 .pods = entry->pods,
						 .sets = sets};
		}
		if (!set || compare_entries(entry - 1, entry, (void *)snapshot)) {
			set = sets++;
			set->sample = node;
			set->kind = kinds->count - 1;
			set->up = node->up &&
				  gp_pods_among(node->active_features, config) == entry->pods;
			kind->set_count++;
			one = count_of_one(set, snapshot);
		}
		add_count(&set->count, one);
		add_count(&kind->count, one);
		kinds->set_of_node[node - snapshot->nodes] = set;
	}
}

static void count_by_block(struct gp_kinds *kinds, const struct gp_snapshot *snapshot,
			   struct gp_pool *pool)
{
	for (size_t i = 0; i < kinds->count && snapshot->block_count; i++)
		kinds->all[i].in_blocks =
			gp_pool_array(pool, snapshot->block_count, sizeof(struct gp_node_count));
	for (size_t i = 0; i < snapshot->block_count && !pool->failed; i++) {
		const struct gp_block *const block = &snapshot->blocks[i];

		for (size_t n = 0; n < block->node_count; n++) {
			const struct gp_node_set *const set = kinds->set_of_node[block->nodes[n]];

			add_count(&kinds->all[set->kind].in_blocks[i], count_of_one(set, snapshot));
		}
	}
}

struct gp_kinds gp_sort_into_kinds(const struct gp_snapshot *snapshot,
				   const struct gp_config *config, struct gp_pool *pool)
{
	const size_t count = snapshot->node_count;
	struct entry *const entries = calloc(count + 1, sizeof(*entries));
	struct gp_kinds kinds = {0};
	size_t kind_count = 0;
	size_t set_count = 0;

	pool->failed |= !entries;
	if (!entries)
		return kinds;
	for (size_t i = 0; i < count; i++) {
		const struct gp_cluster_node *const node = &snapshot->nodes[i];

		entries[i] = (struct entry){node, gp_pods_among(node->features, config)};
	}
	qsort_r(entries, count, sizeof(*entries), compare_entries, (void *)snapshot);
	for (size_t i = 0; i < count; i++) {
		kind_count += i == 0 || compare_kinds(&entries[i - 1], &entries[i], snapshot);
		set_count +=
			i == 0 || compare_entries(&entries[i - 1], &entries[i], (void *)snapshot);
	}

	struct gp_node_set *const sets = gp_pool_array(pool, set_count, sizeof(*sets));
	kinds.all = gp_pool_array(pool, kind_count, sizeof(*kinds.all));
	kinds.set_of_node = gp_pool_array(pool, count, sizeof(void *));
	if (sets && kinds.all && kinds.set_of_node) {
		fill(&kinds, sets, entries, snapshot, config);
		count_by_block(&kinds, snapshot, pool);
	}
	free(entries);
	return kinds;
}
