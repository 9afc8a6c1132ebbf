#include "cli/config/draft.h"

#include <errno.h>

#include "cli/save.h"

static bool check_pod(const struct gp_pod *pod, struct gpupod_error *error)
{
	if (!pod->node_count)
		return gp_fail(error,
			       "no node has the feature %s: add Features=%s to the pod's nodes in "
			       "slurm.conf, or name the feature that they have with --feature",
			       pod->name, pod->name);
	if (!pod->hardware)
		return gp_fail(error, "%.200s has the feature %s but no GPUs", pod->odd_nodes,
			       pod->name);
	return pod->partition_count ||
	       gp_fail(error, "no partition holds a node with the feature %s", pod->name);
}

static bool describe_pods(const struct gp_config *config, const struct gp_snapshot *snapshot,
			  struct gp_text *pods, struct gpupod_error *error)
{
	struct gp_site *const site = gp_site_build(config, snapshot, NULL);
	bool good = site || gp_fail_memory(error);

	for (size_t i = 0; good && i < config->pod_count; i++) {
		good = check_pod(&site->pods[i], error);
		gp_text_add(pods, "gpupod: pod %s: ", site->pods[i].name);
		gp_pod_describe(&site->pods[i], pods);
		gp_text_put(pods, "\n");
	}
	gp_site_free(site);
	return good && (!pods->failed || gp_fail_memory(error));
}

bool gp_draft_config(const struct gp_snapshot *snapshot, const char *features,
		     enum gp_submit_mode mode, struct gp_text *text, struct gp_text *pods,
		     struct gpupod_error *error)
{
	struct gp_config parsed;

	gp_text_put(text,
		    "; Written by `gpupod config init`. gpupod.conf(5) lists the other keys.\n");
	for (struct gp_span feature; gp_list_next(&features, &feature);)
		gp_text_add(text, "\n[pod %.*s]\n", GP_SPAN(feature));
	gp_text_add(text, "\n[submit]\nmode = %s\n", mode == GP_MODE_AUDIT ? "audit" : "enforce");
	if (text->failed)
		return gp_fail_memory(error);
	if (!gp_config_parse("the new " GP_CONFIG_NAME, text->data, text->length, GP_FOR_BOTH,
			     &parsed, error))
		return false;

	const bool good = describe_pods(&parsed, snapshot, pods, error);
	gp_config_free(&parsed);
	return good;
}

bool gp_draft_save(const char *path, const struct gp_text *text, bool replace,
		   struct gpupod_error *error)
{
	if (gp_save_file(path, text->data, replace, error))
		return true;
	if (errno == EEXIST)
		gp_fail(error,
			"%s exists; --print shows what would be written, and --force replaces it",
			path);
	return false;
}
