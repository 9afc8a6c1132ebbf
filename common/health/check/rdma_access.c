/* rdma-access: whether the user can open each rail's verbs device. */
#include "common/health/check.h"
#include "common/health/read/uverbs.h"

#define DEVICE "/dev/infiniband/uverbs%u"
#define USELESS ", so NCCL and MPI cannot use the rail"

static const struct gp_cause no_module =
	GP_TOLD(FAIL, "`modprobe ib_uverbs`, and load it at boot; then look in dmesg");
static const struct gp_cause no_file = GP_TOLD(
	FAIL,
	"`modprobe ib_uverbs` and `udevadm trigger`; in a container, pass /dev/infiniband in");
static const struct gp_cause wrong_mode =
	GP_TOLD(FAIL, "`chmod 666 /dev/infiniband/uverbs*`, as rdma-core's udev rules do");
static const struct gp_cause filtered = GP_TOLD(
	FAIL, "ask for the rail's GRES, or take its device out of gres.conf or the cgroup's rules");

static void judge_access(const char *rail, unsigned number, enum gp_access access,
			 struct gp_findings *findings)
{
	switch (access) {
	case GP_ACCESS_UNKNOWN:
		gp_found(findings, &gp_unreadable, rail, "its verbs device is not known");
		break;
	case GP_ACCESS_GRANTED:
		gp_found(findings, &gp_fine, rail, "its verbs device can be opened");
		break;
	case GP_ACCESS_NO_DEVICE:
		gp_found(findings, &no_module, rail,
			 "it has no uverbs device in /dev/infiniband" USELESS);
		break;
	case GP_ACCESS_MISSING:
		gp_found(findings, &no_file, rail, DEVICE " does not exist" USELESS, number);
		break;
	case GP_ACCESS_DENIED:
		gp_found(findings, &wrong_mode, rail, "the user may not open " DEVICE USELESS,
			 number);
		break;
	case GP_ACCESS_FILTERED:
		gp_found(findings, &filtered, rail, "the device cgroup denies " DEVICE USELESS,
			 number);
		break;
	case GP_ACCESS_ROOT_ONLY:
		gp_found(findings, &wrong_mode, rail, "only root may open " DEVICE USELESS, number);
		break;
	}
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	const struct gp_uverbs_names *const names = gp_facts_get(facts, &gp_uverbs_names_reading);

	if (!gp_require_rails(scope, findings))
		return;
	gp_for_each_rail (i, scope) {
		const struct gp_port *const port = &scope->node->ports.items[i];
		const struct gp_subject rail = gp_port_subject(port);

		if (port->state == GP_PORT_DOWN)
			gp_found(findings, &gp_not_applicable, rail.text, "the rail is down");
		else
			judge_access(rail.text, names->ports[i].number,
				     gp_uverbs_access(scope->node, facts, i), findings);
	}
}

const struct gp_check gp_rdma_access_check = {
	.id = "rdma-access",
	.concern = GP_RAILS,
	.readings = {&gp_uverbs_names_reading, &gp_uverbs_files_reading},
	.judge = judge,
};
