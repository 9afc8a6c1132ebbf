#include "common/health/check.h"

#include <stdio.h>

struct gp_subject gp_gpu_subject(const struct gp_scope *scope, unsigned gpu)
{
	struct gp_subject subject;

	gp_copy_string(subject.text, sizeof(subject.text),
		       gp_pci_name(scope->node->machine.gpus[gpu].pci.address).text);
	return subject;
}

struct gp_subject gp_port_subject(const struct gp_port *port)
{
	struct gp_subject subject;

	if (port->number == 1 || port->link_layer == GP_LINK_TCP)
		gp_copy_string(subject.text, sizeof(subject.text), port->device);
	else
		snprintf(subject.text, sizeof(subject.text), "%s:%u", port->device, port->number);
	return subject;
}

bool gp_require_rails(const struct gp_scope *scope, struct gp_findings *findings)
{
	if (gp_scope_has_rdma(scope))
		return true;
	gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "no RDMA rails");
	return false;
}

bool gp_require_roce_rails(const struct gp_scope *scope, struct gp_findings *findings)
{
	if (gp_scope_has_roce(scope))
		return true;
	gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "no active RoCE rails");
	return false;
}
