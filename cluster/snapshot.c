#include "cluster/snapshot.h"

#include <stdlib.h>
#include <string.h>

static int compare_to_node(const void *name, const void *node)
{
	return strcmp(name, ((const struct gp_cluster_node *)node)->name);
}

const struct gp_cluster_node *gp_snapshot_node(const struct gp_snapshot *snapshot, const char *name)
{
	return snapshot->node_count ? bsearch(name, snapshot->nodes, snapshot->node_count,
					      sizeof(*snapshot->nodes), compare_to_node)
				    : NULL;
}

const struct gp_partition *gp_snapshot_partition(const struct gp_snapshot *snapshot,
						 struct gp_span name)
{
	for (size_t i = 0; i < snapshot->partition_count; i++) {
		if (gp_span_equals(name, snapshot->partitions[i].name))
			return &snapshot->partitions[i];
	}
	return NULL;
}

const struct gp_reservation *gp_snapshot_reservation(const struct gp_snapshot *snapshot,
						     struct gp_span name)
{
	for (size_t i = 0; i < snapshot->reservation_count; i++) {
		if (gp_span_equals(name, snapshot->reservations[i].name))
			return &snapshot->reservations[i];
	}
	return NULL;
}

const struct gp_partition *gp_snapshot_receiver(const struct gp_snapshot *snapshot,
						const struct gp_partition *partition)
{
	const struct gp_partition *next = partition;

	/* Alternates may form a ring. */
	for (size_t step = 0; next && step < snapshot->partition_count; step++) {
		if (next->state != GP_PARTITION_CLOSED)
			return next;
		next = gp_snapshot_partition(snapshot, gp_trimmed(next->alternate));
	}
	return partition;
}

void gp_snapshot_free(struct gp_snapshot *snapshot)
{
	if (!snapshot)
		return;
	gp_pool_free(&snapshot->pool);
	free(snapshot);
}
