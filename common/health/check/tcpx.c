/* tcpx: what Google's NCCL plugins, TCPX and TCPXO, need beside their rails. */
#include "common/health/check/check.h"

#define PROLOG "enable Google's receive-data-path-manager prolog, and read its log"
#define PREPARE "use Google's image for this machine type, with its prolog"

/* The prolog provides these for each job of several nodes, so an idle node may lack them. */
static const struct gp_cause no_plugin = GP_TOLD(FAIL, PROLOG);
static const struct gp_cause no_plugin_yet = GP_QUIET(WARN, PROLOG);
static const struct gp_cause no_path = GP_TOLD(FAIL, PREPARE);
static const struct gp_cause no_path_yet = GP_QUIET(WARN, PREPARE);
static const struct gp_cause no_daemon = GP_TOLD(FAIL, PROLOG);
static const struct gp_cause small_mtu =
	GP_TOLD(FAIL, "raise the MTU of the rail's VPC network, and restart the instance");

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

static void judge_mtus(const struct gp_scope *scope, const struct gp_facts *facts,
		       struct gp_findings *findings)
{
	const unsigned least = scope->node->profile.mtu;

	gp_for_each_rail (i, scope) {
		const char *const name = scope->node->ports.items[i].netdev;
		const unsigned mtu = facts->ports[i].netdev_mtu;

		if (mtu == 0)
			gp_found(findings, &gp_unreadable, name, "its MTU cannot be read");
		else if (mtu < least)
			gp_found(findings, &small_mtu, name, "its MTU is %u, below %u", mtu, least);
		else
			gp_found(findings, &gp_fine, name, "MTU %u", mtu);
	}
}

void gp_check_tcpx(const struct gp_scope *scope, const struct gp_facts *facts,
		   struct gp_findings *findings)
{
	const struct gp_profile *const profile = &scope->node->profile;
	const struct gp_tcpx_facts *const tcpx = &facts->tcpx;

	if (profile->link_layer != GP_LINK_TCP) {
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
	judge_mtus(scope, facts, findings);
}
