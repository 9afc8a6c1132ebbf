/* pcie-link: whether each GPU's and rail's link has its full width and speed. */
#include "common/health/check.h"
#include "common/health/read/pcie.h"

#define RESEAT "reseat the card or its riser, and look for PCIe errors in dmesg"

static const struct gp_cause narrow_link = GP_TOLD(FAIL, RESEAT);
static const struct gp_cause slow_link = GP_TOLD(WARN, RESEAT);
static const struct gp_cause slow_gpu_link =
	GP_QUIET(WARN, "look again under load, as an idle GPU may slow its link; then " RESEAT);

static void judge_link(const char *subject, struct gp_pcie_link now, struct gp_pcie_link best,
		       const struct gp_cause *if_slow, struct gp_findings *findings)
{
	if (now.width && now.width < best.width)
		gp_found(findings, &narrow_link, subject, "its PCIe link has width x%u, not x%u",
			 now.width, best.width);
	else if (now.speed && now.speed < best.speed)
		gp_found(findings, if_slow, subject, "its PCIe link runs at %g GT/s, not %g",
			 now.speed / 10.0, best.speed / 10.0);
	else if (!now.width || !best.width || !now.speed || !best.speed)
		gp_found(findings, &gp_unreadable, subject, "its link's %s cannot be read",
			 now.width && best.width ? "speed" : "width");
	else
		gp_found(findings, &gp_fine, subject, "x%u at %u.%u GT/s", now.width,
			 now.speed / 10U, now.speed % 10U);
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	const struct gp_pcie_facts *const pcie = gp_pcie_facts(facts);

	if (!scope->gpus && !gp_scope_first_rail(scope))
		gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "no GPUs or rails");
	gp_for_each_bit (i, scope->gpus)
		judge_link(gp_gpu_subject(scope, i).text, pcie->gpu_links[i],
			   pcie->layout.gpu_links[i], &slow_gpu_link, findings);
	if (!gp_scope_has_rdma(scope))
		return; /* a cloud's TCP rails are emulated, and so are their links */
	gp_for_each_rail (i, scope)
		judge_link(gp_port_subject(&scope->node->ports.items[i]).text, pcie->port_links[i],
			   pcie->layout.port_links[i], &slow_link, findings);
}

const struct gp_check gp_pcie_link_check = {
	.id = "pcie-link",
	.concern = GP_MULTI_NODE,
	.readings = {&gp_pcie_reading},
	.judge = judge,
};
