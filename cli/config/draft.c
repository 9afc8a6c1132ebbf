#include "cli/config/draft.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/words.h"

/* What Slurm assumes of a node whose line in slurm.conf gives no RealMemory. */
#define UNSTATED_MEMORY 1

static bool in_pod(const struct gp_cluster_node *node, const char *feature)
{
	return gp_list_contains(node->features, feature);
}

static bool check_model(const struct gp_cluster_node *node, const char *feature,
			struct gp_error *error)
{
	if (!node->gpus)
		return gp_fail(error, "%s has the feature %s but no GPUs", node->name, feature);
	if (!node->gpu_type[0] || strchr(node->gpu_type, '+'))
		return gp_fail(error,
			       "%s has Gres=%s, but a pod's GPUs need one type, as in gpu:a100:8",
			       node->name, node->gres);
	return true;
}

/* Fills `model` with what all the pod's nodes have, and the least memory of any. */
static bool find_model(const struct gp_cluster *cluster, const char *feature,
		       struct gp_cluster_node *model, struct gp_error *error)
{
	*model = (struct gp_cluster_node){0};
	for (size_t i = 0; i < cluster->node_count; i++) {
		const struct gp_cluster_node *const node = &cluster->nodes[i];

		if (!in_pod(node, feature))
			continue;
		if (!model->name)
			*model = *node;
		if (node->gpus != model->gpus || node->cpus != model->cpus ||
		    strcmp(node->gpu_type, model->gpu_type) != 0)
			return gp_fail(error,
				       "the nodes of a pod must be alike, but %s has %" PRIu64
				       " CPUs and Gres=%s, and %s has %" PRIu64
				       " and Gres=%s; give "
				       "each kind its own feature, and list those with --feature",
				       model->name, model->cpus, model->gres, node->name,
				       node->cpus, node->gres);
		if (node->memory < model->memory)
			model->memory = node->memory;
	}
	if (model->name)
		return check_model(model, feature, error);
	return gp_fail(
		error,
		"no node has the feature %s: add Features=%s to the pod's nodes in slurm.conf, "
		"or name the feature that they have with --feature%s",
		feature, feature, cluster->hidden_count ? "; " GP_HIDDEN_ADVICE : "");
}

static bool holds_pod_node(const struct gp_cluster *cluster, const char *partition,
			   const char *feature)
{
	for (size_t i = 0; i < cluster->node_count; i++) {
		if (in_pod(&cluster->nodes[i], feature) &&
		    gp_list_contains(cluster->nodes[i].partitions, partition))
			return true;
	}
	return false;
}

static bool add_partitions(const struct gp_cluster *cluster, const char *feature,
			   struct gp_text *text, struct gp_error *error)
{
	unsigned count = 0;

	gp_text_add(text, "partitions = ");
	for (uint32_t i = 0; i < cluster->partitions->record_count; i++) {
		const char *const name = cluster->partitions->partition_array[i].name;

		if (name && holds_pod_node(cluster, name, feature))
			gp_text_add(text, "%s%s", count++ ? "," : "", name);
	}
	return count || gp_fail(error, "no partition holds a node with the feature %s", feature);
}

static bool add_pod(const struct gp_cluster *cluster, const char *feature, struct gp_text *text,
		    struct gp_error *error)
{
	struct gp_cluster_node model;

	gp_text_add(text, "\n[pod %s]\n", feature);
	if (!find_model(cluster, feature, &model, error) ||
	    !add_partitions(cluster, feature, text, error))
		return false;

	gp_hostlist names = slurm_hostlist_create(NULL);
	for (size_t i = 0; i < cluster->node_count; i++) {
		if (in_pod(&cluster->nodes[i], feature))
			slurm_hostlist_push_host(names, cluster->nodes[i].name);
	}
	gp_text_add(text, "\nnodes = ");
	gp_hostlist_finish(names, text);
	gp_text_add(text,
		    "\ngpu_type = %s\ngpus_per_node = %" PRIu64 "\ncpus_per_node = %" PRIu64 "\n",
		    model.gpu_type, model.gpus, model.cpus);
	if (model.memory > UNSTATED_MEMORY)
		gp_text_add(text, "memory_per_node = %" PRIu64 "\n", model.memory);
	return true;
}

bool gp_draft_config(const struct gp_cluster *cluster, const char *features,
		     enum gp_submit_mode mode, struct gp_text *text, struct gp_error *error)
{
	struct gp_config parsed;

	gp_text_add(text,
		    "; Written by `gpupod config init`. gpupod.conf(5) lists the other keys.\n");
	for (struct gp_span item; gp_list_next(&features, &item);) {
		char *const feature = strndup(item.start, item.length);
		const bool added =
			feature ? add_pod(cluster, feature, text, error) : gp_fail_memory(error);

		free(feature);
		if (!added)
			return false;
	}
	gp_text_add(text, "\n[submit]\nmode = %s\n", mode == GP_MODE_AUDIT ? "audit" : "enforce");
	if (text->failed)
		return gp_fail_memory(error);
	if (!gp_config_parse("the new " GP_CONFIG_NAME, text->data, text->length, &parsed, error))
		return false;
	gp_config_free(&parsed);
	return true;
}

static bool fill(int fd, const struct gp_text *text)
{
	errno = ENOSPC; /* the cause of a short write */
	/* slurmctld and the users' commands read it too. */
	return write(fd, text->data, text->length) == (ssize_t)text->length &&
	       fchmod(fd, 0644) == 0 && fsync(fd) == 0;
}

bool gp_draft_save(const char *path, const struct gp_text *text, bool replace,
		   struct gp_error *error)
{
	char *temporary;

	if (asprintf(&temporary, "%s.XXXXXX", path) < 0)
		return gp_fail_memory(error);

	const int fd = mkstemp(temporary);
	const bool saved =
		fd >= 0 && fill(fd, text) && (replace ? rename : link)(temporary, path) == 0;
	if (!saved && errno == EEXIST)
		gp_fail(error,
			"%s exists; --print shows what would be written, and --force replaces it",
			path);
	else if (!saved)
		gp_fail(error, "cannot write %s: %s", path, strerror(errno));
	if (fd >= 0) {
		close(fd);
		unlink(temporary);
	}
	free(temporary);
	return saved;
}
