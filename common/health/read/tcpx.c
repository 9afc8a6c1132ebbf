/* The files and sockets that a profile with TCP rails names. */
#include <stdio.h>
#include <string.h>

#include "common/health/read/read.h"
#include "common/profile/placeholders.h"

#define SOCKETS_HEADING "Num "
#define LONGEST_SOCKET_TABLE (16 << 20)

/* Whether the folder holds an entry whose name begins so. Any other kind of file holds itself. */
static enum gp_answer holds(const struct gp_root *root, const char *path, const char *stem)
{
	struct gp_listing entries;
	bool found = false;

	if (!gp_root_list(root, &entries, "./%s", path))
		return errno == ENOTDIR && !*stem ? GP_YES : gp_absent_or_unknown();
	for (size_t i = 0; i < entries.count; i++)
		found |= strncmp(gp_listing_name(&entries, i), stem, strlen(stem)) == 0;
	gp_listing_free(&entries);
	return gp_answer_of(found);
}

static void read_paths(const struct gp_node *node, struct gp_tcpx_facts *tcpx)
{
	const char *rest = node->profile.required_paths;

	tcpx->paths = GP_YES;
	for (struct gp_span path; tcpx->paths == GP_YES && gp_list_next(&rest, &path);) {
		snprintf(tcpx->path, sizeof(tcpx->path), "%.*s", GP_SPAN(path));
		tcpx->paths = holds(&node->root, tcpx->path, "");
	}
	if (tcpx->paths == GP_YES)
		*tcpx->path = '\0';
}

/* The kernel's table lists only live sockets, whereas a socket's file outlives its daemon. */
static enum gp_answer read_daemon(const struct gp_scope *scope)
{
	const struct gp_placeholders values = {
		.job_id = gp_environment_get(scope->user->environment, "SLURM_JOB_ID")};
	struct gp_text name = {0};
	struct gp_text table = {0};
	struct gpupod_error ignored;
	enum gp_answer found = GP_UNKNOWN;

	gp_text_add(&name, " ");
	if (gp_placeholders_fill(scope->node->profile.daemon_socket, &values, &name) &&
	    !name.failed &&
	    gp_root_read_all(&scope->node->root, "/proc/net/unix", LONGEST_SOCKET_TABLE, &table,
			     &ignored) &&
	    strncmp(gp_text_string(&table), SOCKETS_HEADING, strlen(SOCKETS_HEADING)) == 0 &&
	    table.data[table.length - 1] == '\n')
		found = gp_answer_of(strstr(table.data, name.data) != NULL);
	gp_text_free(&name);
	gp_text_free(&table);
	return found;
}

void gp_read_tcpx(const struct gp_scope *scope, struct gp_facts *facts)
{
	const struct gp_node *const node = scope->node;
	struct gp_tcpx_facts *const tcpx = &facts->tcpx;

	if (node->profile.link_layer != GP_LINK_TCP)
		return;
	tcpx->in_job = gp_environment_number(scope->user->environment, "SLURM_JOB_NUM_NODES") > 1;
	if (node->profile.library_dir)
		tcpx->plugin = holds(&node->root, node->profile.library_dir, GP_NCCL_PLUGIN_STEM);
	read_paths(node, tcpx);
	if (node->profile.daemon_socket && tcpx->in_job)
		tcpx->daemon = read_daemon(scope);
	gp_for_each_rail (i, scope)
		gp_read_netdev_mtu(&node->root, node->ports.items[i].netdev,
				   &facts->ports[i].netdev_mtu);
}
