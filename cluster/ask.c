#include "cluster/ask.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cluster/hostlist.h"
#include "cluster/scheduling.h"

#define NODE_FLAGS (SHOW_ALL | SHOW_FUTURE)
#define UNAVAILABLE (NODE_STATE_DRAIN | NODE_STATE_FAIL | NODE_STATE_INVALID_REG)

struct replies {
	slurm_conf_t *settings;
	node_info_msg_t *nodes;
	partition_info_msg_t *partitions;
	reserve_info_msg_t *reservations;
};

static bool fail_rpc(const char *what, struct gpupod_error *error)
{
	return gp_fail(error, "cannot ask slurmctld for %s: %s", what, slurm_strerror(errno));
}

static bool load(struct replies *replies, struct gpupod_error *error)
{
	if (slurm_load_ctl_conf(0, &replies->settings) != SLURM_SUCCESS || !replies->settings)
		return fail_rpc("its settings", error);
	if (slurm_load_partitions(0, &replies->partitions, SHOW_ALL) != SLURM_SUCCESS ||
	    !replies->partitions)
		return fail_rpc("its partitions", error);
	if (slurm_load_reservations(0, &replies->reservations) != SLURM_SUCCESS ||
	    !replies->reservations)
		return fail_rpc("its reservations", error);
	if (slurm_load_node(0, &replies->nodes, NODE_FLAGS) != SLURM_SUCCESS || !replies->nodes)
		return fail_rpc("its nodes", error);
	return true;
}

static void free_replies(const struct replies *replies)
{
	slurm_free_node_info_msg(replies->nodes);
	slurm_free_partition_info_msg(replies->partitions);
	slurm_free_reservation_info_msg(replies->reservations);
	if (replies->settings)
		slurm_free_ctl_conf(replies->settings);
}

/* Most nodes are like the one before them. */
static const char *share_string(struct gp_pool *pool, const char *string, const char *before)
{
	return string && before && !strcmp(string, before) ? before : gp_pool_string(pool, string);
}

static struct gp_cluster_node describe(const node_info_t *record)
{
	const uint32_t base_state = record->node_state & NODE_STATE_BASE;
	const uint32_t cores = MAX((uint32_t)record->sockets * record->cores, 1);
	const uint64_t memory =
		record->real_memory - MIN(record->mem_spec_limit, record->real_memory);

	return (struct gp_cluster_node){
		.name = record->name,
		.features = record->features,
		.active_features = record->features_act,
		.hardware =
			{
				.gres = record->gres,
				.cpus = record->cpus_efctv,
				.all_cpus = record->cpus,
				.sockets = MAX(record->sockets, 1),
				.cores_per_socket = record->cores,
				.threads_per_core = record->threads,
				.cpus_per_core = MAX(record->cpus / cores, 1),
				.memory = (uint32_t)MIN(memory, UINT32_MAX),
				.tmp_disk = record->tmp_disk,
			},
		.up = base_state != NODE_STATE_DOWN && base_state != NODE_STATE_FUTURE &&
		      !(record->node_state & UNAVAILABLE),
	};
}

/* Adds a copy of `node`, whose strings may be NULL, in no partition or reservation. */
static struct gp_cluster_node *add_node(struct gp_snapshot *snapshot, struct gp_cluster_node node)
{
	static const struct gp_cluster_node none;
	struct gp_pool *const pool = &snapshot->pool;
	struct gp_cluster_node *const added = &snapshot->nodes[snapshot->node_count];
	const struct gp_cluster_node *const before = snapshot->node_count ? added - 1 : &none;

	node.name = gp_pool_string(pool, node.name);
	node.features = share_string(pool, node.features, before->features);
	node.active_features = share_string(pool, node.active_features, node.features);
	gp_hardware_set_gres(&node.hardware,
			     share_string(pool, node.hardware.gres, before->hardware.gres));
	node.partitions =
		gp_pool_array(pool, gp_set_words(snapshot->partition_count), sizeof(gp_mask));
	node.reservations =
		gp_pool_array(pool, gp_set_words(snapshot->reservation_count), sizeof(gp_mask));
	if (pool->failed)
		return NULL;
	*added = node;
	snapshot->node_count++;
	return added;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct gp_cluster_node *)a)->name,
		      ((const struct gp_cluster_node *)b)->name);
}

static void sort_nodes(struct gp_snapshot *snapshot)
{
	qsort(snapshot->nodes, snapshot->node_count, sizeof(*snapshot->nodes), by_name);
}

/* A partition's or a reservation's nodes. `ranges` are pairs of places in Slurm's list of nodes. */
struct members {
	const int32_t *ranges;
	const char *names;
	size_t index;
	bool of_partition;
};

static struct members members_of(const struct replies *replies, size_t number)
{
	const size_t partitions = replies->partitions->record_count;

	if (number < partitions) {
		const partition_info_t *const record =
			&replies->partitions->partition_array[number];

		return (struct members){record->node_inx, record->nodes, number, true};
	}

	const reserve_info_t *const record =
		&replies->reservations->reservation_array[number - partitions];
	return (struct members){record->node_inx, record->node_list, number - partitions, false};
}

static void enrol(struct gp_snapshot *snapshot, const struct gp_cluster_node *node,
		  const struct members *members)
{
	gp_set_add(members->of_partition ? node->partitions : node->reservations, members->index);
	if (members->of_partition) {
		struct gp_partition *const partition = &snapshot->partitions[members->index];

		partition->largest_node_cpus =
			MAX(partition->largest_node_cpus, node->hardware.all_cpus);
		if (!partition->first_node_memory)
			partition->first_node_memory = node->hardware.memory;
	}
}

/* `listed` is parallel to Slurm's list. Returns whether that has a blank in place of a member. */
static bool enrol_listed(struct gp_snapshot *snapshot, struct gp_cluster_node *const *listed,
			 size_t count, const struct members *members)
{
	bool blanks = false;

	for (const int32_t *range = members->ranges; range && range[0] >= 0; range += 2) {
		for (size_t i = (size_t)range[0]; i <= (size_t)range[1] && i < count; i++) {
			if (listed[i])
				enrol(snapshot, listed[i], members);
			blanks |= !listed[i];
		}
	}
	return blanks;
}

static bool is_due(const struct gp_snapshot *snapshot, const struct gp_snapshot *last)
{
	const size_t count = MAX(last->hidden_count, 1);
	const size_t turn = (snapshot->hidden_count + count - last->next_hidden % count) % count;

	return turn < GP_HIDDEN_NODES_PER_SNAPSHOT;
}

static bool add_hidden_node(struct gp_snapshot *snapshot, const struct gp_snapshot *last,
			    char *name, struct gpupod_error *error)
{
	const struct gp_cluster_node *const known = last ? gp_snapshot_node(last, name) : NULL;
	struct gp_cluster_node *added = NULL;
	node_info_msg_t *reply = NULL;

	if (known && known->hidden && !is_due(snapshot, last))
		added = add_node(snapshot, *known);
	else if (slurm_load_node_single(&reply, name, NODE_FLAGS) != SLURM_SUCCESS || !reply)
		return fail_rpc(name, error);
	else if (reply->record_count == 1 && reply->node_array->name)
		added = add_node(snapshot, describe(reply->node_array));
	slurm_free_node_info_msg(reply);
	if (added) {
		added->hidden = true;
		snapshot->hidden_count++;
	}
	return true;
}

/* Adds those of `names` that the sorted snapshot lacks, up to `capacity` nodes in all. */
static bool add_hidden_nodes(struct gp_snapshot *snapshot, const struct gp_snapshot *last,
			     const struct members *members, size_t capacity,
			     struct gpupod_error *error)
{
	const struct gp_snapshot sorted = {.nodes = snapshot->nodes,
					   .node_count = snapshot->node_count};
	gp_hostlist names = slurm_hostlist_create(members->names);
	bool good = true;

	for (char *name; good && names && (name = slurm_hostlist_shift(names)); free(name)) {
		const struct gp_cluster_node *const node = gp_snapshot_node(&sorted, name);
		const size_t place = snapshot->node_count;

		if (node)
			enrol(snapshot, node, members);
		else if (place < capacity)
			good = add_hidden_node(snapshot, last, name, error);
		if (snapshot->node_count > place)
			enrol(snapshot, &snapshot->nodes[place], members);
	}
	if (names)
		slurm_hostlist_destroy(names);
	if (snapshot->node_count > sorted.node_count)
		sort_nodes(snapshot);
	return good;
}

static bool add_nodes(struct gp_snapshot *snapshot, const struct replies *replies,
		      const struct gp_snapshot *last, struct gpupod_error *error)
{
	const size_t count = replies->nodes->record_count;
	const size_t lists = snapshot->partition_count + snapshot->reservation_count;
	struct gp_pool scratch = {0};
	struct gp_cluster_node **const listed = gp_pool_array(&scratch, count, sizeof(void *));
	bool *const has_blanks = gp_pool_array(&scratch, lists, sizeof(*has_blanks));

	snapshot->nodes = gp_pool_array(&snapshot->pool, count, sizeof(*snapshot->nodes));

	bool good = (listed && has_blanks && snapshot->nodes) || gp_fail_memory(error);
	for (size_t i = 0; good && i < count; i++) {
		if (replies->nodes->node_array[i].name)
			listed[i] = add_node(snapshot, describe(&replies->nodes->node_array[i]));
	}
	for (size_t i = 0; good && i < lists; i++) {
		const struct members members = members_of(replies, i);

		has_blanks[i] = enrol_listed(snapshot, listed, count, &members);
	}
	if (good)
		sort_nodes(snapshot);
	for (size_t i = 0; good && i < lists; i++) {
		const struct members members = members_of(replies, i);

		good = !has_blanks[i] || add_hidden_nodes(snapshot, last, &members, count, error);
	}
	snapshot->next_hidden = last ? last->next_hidden + GP_HIDDEN_NODES_PER_SNAPSHOT : 0;
	gp_pool_free(&scratch);
	return good;
}

static bool was_reconfigured_since(time_t time)
{
	slurm_conf_t *settings = NULL;

	if (slurm_load_ctl_conf(time, &settings) != SLURM_SUCCESS)
		return errno != SLURM_NO_CHANGE_IN_DATA;
	if (settings)
		slurm_free_ctl_conf(settings);
	return true;
}

static bool fill(struct gp_snapshot *snapshot, const struct replies *replies,
		 const struct gp_snapshot *last, struct gpupod_error *error)
{
	if (last && last->hidden_count && was_reconfigured_since(last->taken))
		last = NULL;
	gp_copy_settings(snapshot, replies->settings);
	gp_copy_partitions(snapshot, replies->partitions, replies->settings);
	gp_copy_reservations(snapshot, replies->reservations);
	if (!snapshot->pool.failed && !add_nodes(snapshot, replies, last, error))
		return false;
	return !snapshot->pool.failed || gp_fail_memory(error);
}

struct gp_snapshot *gp_ask_slurm(const struct gp_snapshot *last, struct gpupod_error *error)
{
	struct replies replies = {0};
	struct gp_snapshot *const snapshot = calloc(1, sizeof(*snapshot));
	const bool good = snapshot ? load(&replies, error) && fill(snapshot, &replies, last, error)
				   : gp_fail_memory(error);

	free_replies(&replies);
	if (good)
		return snapshot;
	gp_snapshot_free(snapshot);
	return NULL;
}
