#include "common/health/read/nccl_layout.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/health/read/pcie_layout.h"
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
	const bool may_have_default =
		scope->node->has_default_topology ||
		(scope->node->source == GP_NODE_CAPTURE && scope->node->pairs_as_nccl);

	if (!path)
		return (struct source){may_have_default ? GP_NCCL_DEFAULT_TOPOLOGY : NULL, true};
	if (strcmp(path, scope->node->nccl_topology) == 0 && !scope->user->topology.path)
		return (struct source){*path ? path : NULL, !given};
	return (struct source){*path ? path : NULL,
			       !gp_nccl_is_users(&settings, GP_NCCL_TOPO_FILE)};
}

bool gp_nccl_reads_topology(const struct gp_scope *scope)
{
	return find_source(scope).path;
}

/* The first release saved neither /dev nor NCCL's default file, which only guests have. */
static bool is_unrecorded(const struct gp_node *node, const char *path)
{
	return strcmp(path, GP_NCCL_DEFAULT_TOPOLOGY) == 0 && node->source == GP_NODE_CAPTURE &&
	       !gp_root_access(&node->root, F_OK, "dev") &&
	       gp_platform_read(&node->root) == GP_PLATFORM_VIRTUAL;
}

static void read_layout(const struct gp_scope *scope, void *result)
{
	struct gp_nccl_layout_facts *const layout = result;
	const struct gp_node *const node = scope->node;
	const struct source source = find_source(scope);

	if (!source.path)
		return;

	const size_t limit = GP_NCCL_TOPOLOGY_MAX_BYTES;
	struct gpupod_error error = {""};
	struct gp_text xml = {0};
	const bool read = source.on_node
				  ? gp_root_read_all(&node->root, source.path, limit, &xml, &error)
				  : gp_file_read(AT_FDCWD, source.path, limit, &xml, &error);
	const bool absent = !read && (errno == ENOENT || errno == ENOTDIR || errno == EACCES);

	/* NCCL takes an empty file for none. */
	if (read && gp_trimmed(gp_text_string(&xml)).length > 0)
		layout->malformed =
			!gp_nccl_topology_parse(source.path, (struct gp_span){xml.data, xml.length},
						&node->machine, &layout->file, &error);
	if (absent && is_unrecorded(node, source.path))
		gp_fail(&error, "the capture does not show whether %s exists", source.path);
	else
		layout->known = absent || (read && !layout->malformed);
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
