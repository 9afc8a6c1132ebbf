/* socket-interface: whether NCCL's first connections can be made. */
#include "common/health/check.h"
#include "common/health/read/interfaces.h"

#define VALUE "'%.100s'"

static const struct gp_cause no_interface = GP_TOLD(
	FAIL, "unset it, or name an interface that `ip -brief address` shows on every node");
static const struct gp_cause only_loopback =
	GP_TOLD(FAIL, "unset it, or name an interface that joins the nodes");

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	static const char name[] = "NCCL_SOCKET_IFNAME";
	const char *const value = gp_scope_chosen(scope, name);
	struct gp_device_list devices;

	/* NCCL takes a value of one character as unset. */
	if (!value || strlen(value) == 1)
		return;
	gp_device_list_parse(value, GP_DIALECT_NCCL, &devices);

	const char *const interface = gp_interfaces_select(gp_interfaces_facts(facts), &devices);
	if (!gp_interfaces_facts(facts)->known)
		gp_found(findings, &gp_unreadable, name, "the interfaces cannot be listed");
	else if (!interface)
		gp_found(findings, &no_interface, name,
			 VALUE
			 " matches no running interface with an address, so NCCL cannot start",
			 value);
	else if (strcmp(interface, "lo") == 0 && scope->multi_node && scope->at_launch)
		gp_found(findings, &only_loopback, name,
			 VALUE " selects only loopback, which reaches no other node", value);
	else
		gp_found(findings, &gp_fine, name, VALUE " selects %s", value, interface);
}

const struct gp_check gp_socket_interface_check = {
	.id = "socket-interface",
	.concern = GP_COMMUNICATION,
	.readings = {&gp_interfaces_reading},
	.judge = judge,
};
