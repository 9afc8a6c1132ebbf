#include "common/health/read/nccl_layout.h"

#include <errno.h>
#include <fcntl.h>

#include "common/base/file.h"
#include "common/nccl/settings.h"

struct source {
	const char *path; /* NULL for none */
	bool on_node;     /* and so in its capture; otherwise the caller named it */
};

static struct source find_source(const struct gp_scope *scope)
{
	const char *const given = scope->config->node.nccl_topology;
	struct gp_nccl_settings settings;

	gp_nccl_settings_read(scope->node, &scope->config->env, scope->user, &settings);

	const char *const path = settings.values[GP_NCCL_TOPO_FILE];
	if (!path)
		return (struct source){
			scope->node->has_default_topology ? GP_NCCL_DEFAULT_TOPOLOGY : NULL, true};
	if (strcmp(path, scope->node->nccl_topology) == 0 && !scope->user->topology.path)
		return (struct source){*path ? path : NULL, !given};
	return (struct source){*path ? path : NULL,
			       !gp_nccl_is_users(&settings, GP_NCCL_TOPO_FILE)};
}

bool gp_nccl_reads_topology(const struct gp_scope *scope)
{
	return find_source(scope).path;
}

static void read_layout(const struct gp_scope *scope, void *result)
{
	struct gp_nccl_layout_facts *const layout = result;
	const struct gp_node *const node = scope->node;
	const struct source source = find_source(scope);
	const size_t limit = GP_NCCL_TOPOLOGY_MAX_BYTES;
	struct gpupod_error error = {""};
	struct gp_text xml = {0};

	if (source.on_node ? gp_root_read_all(&node->root, source.path, limit, &xml, &error)
			   : gp_file_read(AT_FDCWD, source.path, limit, &xml, &error))
		layout->known = gp_nccl_topology_parse(
			source.path, (struct gp_span){gp_text_string(&xml), xml.length},
			&node->machine, &layout->file, &error);
	else
		layout->known = errno == ENOENT || errno == ENOTDIR || errno == EACCES;
	gp_copy_string(layout->problem, sizeof(layout->problem), error.message);
	gp_text_free(&xml);
}

/* Where the user's files have timed out once, the task does not wait for them again. */
static bool is_needed(const struct gp_scope *scope)
{
	return scope->multi_node && !*scope->user->unread.message && gp_nccl_reads_topology(scope);
}

static const struct gp_capture_pattern patterns[] = {
	{GP_NCCL_DEFAULT_TOPOLOGY, gp_keep_nccl_topology},
	{0},
};

const struct gp_reading gp_nccl_layout_reading = {
	.what = "the folder of NCCL's topology file",
	.size = sizeof(struct gp_nccl_layout_facts),
	.read = read_layout,
	.by = GP_USER,
	.is_needed = is_needed,
	.path_variable = "NCCL_TOPO_FILE",
	.patterns = patterns,
};
