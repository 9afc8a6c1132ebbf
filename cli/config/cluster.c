#include "cli/config/cluster.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/words.h"

struct gres {
	struct gp_span kind; /* "gpu:a100" */
	uint64_t count;
};

/* Steps through "gpu:a100:8(S:1,3),nic:8". Slurm writes each count, and 1024 as 1K. */
static bool next_gres(const char **cursor, struct gres *gres)
{
	const char *const start = *cursor + strspn(*cursor, ",");
	const size_t length = strcspn(start, ",(");
	const char *const colon = memrchr(start, ':', length);
	char *end = NULL;

	*cursor = start[length] == '(' ? strchrnul(start, ')') : start + length;
	*cursor += **cursor == ')';
	*gres = (struct gres){{start, length}, 1};

	const uint64_t count = colon ? strtoull(colon + 1, &end, 10) : 0;
	const bool thousands = colon && *end == 'K';
	if (colon && end > colon + 1 && end + thousands == start + length)
		*gres = (struct gres){{start, (size_t)(colon - start)},
				      thousands ? count << 10 : count};
	return length > 0;
}

static bool is_kind(const struct gres *gres, const char *name)
{
	const size_t length = strlen(name);

	return gres->kind.length >= length && strncmp(gres->kind.start, name, length) == 0 &&
	       (gres->kind.length == length || gres->kind.start[length] == ':');
}

uint64_t gp_cluster_gres_count(const struct gp_cluster_node *node, const char *name)
{
	const char *cursor = node->gres;
	uint64_t count = 0;

	for (struct gres gres; next_gres(&cursor, &gres);)
		count += is_kind(&gres, name) ? gres.count : 0;
	return count;
}

static void read_gpu_type(struct gp_cluster_node *node)
{
	const int prefix = (int)strlen("gpu:");
	const char *cursor = node->gres;

	for (struct gres gres; next_gres(&cursor, &gres);) {
		const size_t used = strlen(node->gpu_type);

		if (is_kind(&gres, "gpu") && (int)gres.kind.length > prefix)
			snprintf(node->gpu_type + used, sizeof(node->gpu_type) - used, "%s%.*s",
				 used ? "+" : "", (int)gres.kind.length - prefix,
				 gres.kind.start + prefix);
	}
}

static void add_node(struct gp_cluster *cluster, const node_info_t *record)
{
	struct gp_cluster_node *const node = &cluster->nodes[cluster->node_count++];

	*node = (struct gp_cluster_node){
		.name = record->name,
		.features = record->features ? record->features : "",
		.partitions = record->partitions ? record->partitions : "",
		.gres = record->gres ? record->gres : "",
		.cpus = record->cpus_efctv,
		.memory = record->real_memory - record->mem_spec_limit,
	};
	node->gpus = gp_cluster_gres_count(node, "gpu");
	read_gpu_type(node);
}

bool gp_cluster_load(struct gp_cluster *cluster, struct gp_error *error)
{
	const char *const slurm_conf = getenv("SLURM_CONF");

	*cluster = (struct gp_cluster){0};
	/* Slurm would pass over a mistyped path in silence, and might find another cluster. */
	if (slurm_conf && access(slurm_conf, R_OK) != 0)
		return gp_fail(error, "SLURM_CONF: %s: %s", slurm_conf, strerror(errno));
	slurm_init(NULL);
	if (slurm_load_ctl_conf(0, &cluster->settings) != SLURM_SUCCESS ||
	    slurm_load_partitions(0, &cluster->partitions, SHOW_ALL) != SLURM_SUCCESS ||
	    slurm_load_node(0, &cluster->records, SHOW_ALL | SHOW_FUTURE) != SLURM_SUCCESS)
		return gp_fail(error, "cannot ask slurmctld: %s", slurm_strerror(errno));
	slurm_populate_node_partitions(cluster->records, cluster->partitions);
	cluster->nodes = calloc(cluster->records->record_count + 1, sizeof(*cluster->nodes));
	if (!cluster->nodes)
		return gp_fail_memory(error);
	for (uint32_t i = 0; i < cluster->records->record_count; i++) {
		const node_info_t *const record = &cluster->records->node_array[i];

		if (record->name)
			add_node(cluster, record);
		else if (record->partitions)
			cluster->hidden_count++;
	}
	return true;
}

void gp_cluster_free(struct gp_cluster *cluster)
{
	free(cluster->nodes);
	slurm_free_node_info_msg(cluster->records);
	slurm_free_partition_info_msg(cluster->partitions);
	/* The settings last until the program ends: releases name their destructor differently. */
}

void gp_hostlist_finish(gp_hostlist names, struct gp_text *text)
{
	slurm_hostlist_uniq(names);

	char *shortest = slurm_hostlist_ranged_string_xmalloc(names);
	gp_text_add(text, "%s", shortest);
	slurm_xfree((void **)&shortest);
	slurm_hostlist_destroy(names);
}
