/* tcpx: what Google's NCCL plugins, TCPX and TCPXO, need beside their rails. */
#include <stdio.h>

#include "common/health/check.h"
#include "common/health/read/files.h"
#include "common/profile/placeholders.h"

#define PROLOG "enable Google's receive-data-path-manager prolog, and read its log"
#define PREPARE "use Google's image for this machine type, with its prolog"
#define SOCKETS_HEADING "Num "
#define LONGEST_SOCKET_TABLE (16 << 20)

/* The prolog provides these for each job of several nodes, so an idle node may lack them. */
static const struct gp_cause no_plugin = GP_TOLD(FAIL, PROLOG);
static const struct gp_cause no_plugin_yet = GP_QUIET(WARN, PROLOG);
static const struct gp_cause no_path = GP_TOLD(FAIL, PREPARE);
static const struct gp_cause no_path_yet = GP_QUIET(WARN, PREPARE);
static const struct gp_cause no_daemon = GP_TOLD(FAIL, PROLOG);
static const struct gp_cause small_mtu =
	GP_TOLD(FAIL, "raise the MTU of the rail's VPC network, and restart the instance");

/* Of the files and the socket that the profile names. */
struct tcpx {
	bool in_job; /* of several nodes, for which a prolog has provided them */
	enum gp_answer plugin;
	enum gp_answer paths;
	char path[256]; /* the first of those that is in doubt */
	enum gp_answer daemon;
	unsigned mtus[GP_MAX_PORTS];
};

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

static void read_paths(const struct gp_node *node, struct tcpx *tcpx)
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

static void read_tcpx(const struct gp_scope *scope, void *result)
{
	struct tcpx *const tcpx = result;
	const struct gp_node *const node = scope->node;

	tcpx->in_job = gp_environment_number(scope->user->environment, "SLURM_JOB_NUM_NODES") > 1;
	if (node->profile.library_dir)
		tcpx->plugin = holds(&node->root, node->profile.library_dir, GP_NCCL_PLUGIN_STEM);
	read_paths(node, tcpx);
	if (node->profile.daemon_socket && tcpx->in_job)
		tcpx->daemon = read_daemon(scope);
	gp_for_each_rail (i, scope)
		gp_read_netdev_mtu(&node->root, node->ports.items[i].netdev, &tcpx->mtus[i]);
}

static bool has_tcp_rails(const struct gp_scope *scope)
{
	return scope->node->profile.link_layer == GP_LINK_TCP;
}

static void capture_names(struct gp_capture *capture, struct gp_span path, const char *pattern)
{
	char full[PATH_MAX];
	const struct gp_capture_pattern names[] = {{full, gp_keep_nothing}, {0}};

	if (snprintf(full, sizeof(full), "%.*s%s", GP_SPAN(path), pattern) < (int)sizeof(full))
		gp_capture_copy(capture->child, &capture->node->root, names, capture->folder);
}

static void capture_paths(const void *result, struct gp_capture *capture)
{
	const struct gp_profile *const profile = &capture->node->profile;
	const char *rest = profile->required_paths;

	(void)result;
	if (profile->library_dir)
		capture_names(capture, gp_trimmed(profile->library_dir),
			      "/" GP_NCCL_PLUGIN_STEM "*");
	for (struct gp_span path; gp_list_next(&rest, &path);) {
		capture_names(capture, path, "");
		capture_names(capture, path, "/*");
	}
}

static const struct gp_capture_pattern patterns[] = {
	{GP_ANY_NETDEV "mtu", gp_keep_all},
	{0},
};

static const struct gp_reading tcpx_reading = {
	.what = "a path that the profile names",
	.size = sizeof(struct tcpx),
	.read = read_tcpx,
	.by = GP_USER,
	.is_needed = has_tcp_rails,
	.patterns = patterns,
	.capture = capture_paths,
};

/* Adds the finding for something that must be there. */
static void judge_presence(enum gp_answer present, const struct gp_cause *if_absent,
			   const char *subject, const char *what, struct gp_findings *findings)
{
	if (present == GP_YES)
		gp_found(findings, &gp_fine, subject, "%s is there", what);
	else if (present == GP_NO)
		gp_found(findings, if_absent, subject,
			 "%s is missing, so NCCL cannot use the rails", what);
	else
		gp_found(findings, &gp_unreadable, subject, "cannot tell whether %s is there",
			 what);
}

static void judge_mtus(const struct gp_scope *scope, const unsigned mtus[],
		       struct gp_findings *findings)
{
	const unsigned least = scope->node->profile.mtu;

	gp_for_each_rail (i, scope) {
		const char *const name = scope->node->ports.items[i].netdev;
		const unsigned mtu = mtus[i];

		if (mtu == 0)
			gp_found(findings, &gp_unreadable, name, "its MTU cannot be read");
		else if (mtu < least)
			gp_found(findings, &small_mtu, name, "its MTU is %u, below %u", mtu, least);
		else
			gp_found(findings, &gp_fine, name, "MTU %u", mtu);
	}
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	const struct gp_profile *const profile = &scope->node->profile;
	const struct tcpx *const tcpx = gp_facts_get(facts, &tcpx_reading);

	if (!has_tcp_rails(scope)) {
		gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE,
			 "the profile has no TCP rails");
		return;
	}
	/* Each part of a heterogeneous job may have one node, which the prolog passes over. */
	if (scope->at_launch && !tcpx->in_job)
		return;
	if (profile->library_dir)
		judge_presence(tcpx->plugin, tcpx->in_job ? &no_plugin : &no_plugin_yet,
			       profile->library_dir, "the NCCL plugin", findings);
	if (profile->required_paths)
		judge_presence(tcpx->paths, tcpx->in_job ? &no_path : &no_path_yet,
			       *tcpx->path ? tcpx->path : GP_WHOLE_NODE,
			       "what the plugin needs of the kernel", findings);
	if (profile->daemon_socket && !tcpx->in_job)
		gp_found(findings, &gp_not_applicable, "RxDM",
			 "the receive daemon runs only during jobs of several nodes");
	else if (profile->daemon_socket)
		judge_presence(tcpx->daemon, &no_daemon, "RxDM", "the receive daemon's socket",
			       findings);
	judge_mtus(scope, tcpx->mtus, findings);
}

const struct gp_check gp_tcpx_check = {
	.id = "tcpx",
	.concern = GP_MULTI_NODE,
	.readings = {&tcpx_reading},
	.judge = judge,
};
