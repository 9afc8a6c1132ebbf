#include "common/health/read/dcb.h"

#include <libmnl/libmnl.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <stdalign.h>
#include <string.h>

#define PRIORITY_COUNT 8

static int on_application(const struct nlattr *attribute, void *context)
{
	struct gp_dcb *const dcb = context;
	struct dcb_app rule;

	if (mnl_attr_get_type(attribute) != DCB_ATTR_IEEE_APP ||
	    mnl_attr_get_payload_len(attribute) < sizeof(rule))
		return MNL_CB_OK;
	memcpy(&rule, mnl_attr_get_payload(attribute), sizeof(rule));
	if (rule.selector == IEEE_8021QAZ_APP_SEL_DSCP && rule.protocol < GP_DSCP_COUNT &&
	    rule.priority < PRIORITY_COUNT) {
		dcb->trusts_dscp = true;
		dcb->priorities[rule.protocol] = rule.priority;
	}
	return MNL_CB_OK;
}

static int on_setting(const struct nlattr *attribute, void *context)
{
	struct gp_dcb *const dcb = context;
	const uint16_t type = mnl_attr_get_type(attribute);
	struct ieee_pfc pfc;

	if (type == DCB_ATTR_IEEE_APP_TABLE)
		return mnl_attr_parse_nested(attribute, on_application, dcb);
	if (type == DCB_ATTR_IEEE_PFC && mnl_attr_get_payload_len(attribute) >= sizeof(pfc)) {
		memcpy(&pfc, mnl_attr_get_payload(attribute), sizeof(pfc));
		dcb->answered = true;
		dcb->pfc = pfc.pfc_en;
	}
	return MNL_CB_OK;
}

static int on_attribute(const struct nlattr *attribute, void *dcb)
{
	if (mnl_attr_get_type(attribute) != DCB_ATTR_IEEE)
		return MNL_CB_OK;
	return mnl_attr_parse_nested(attribute, on_setting, dcb);
}

void gp_dcb_parse(const struct nlmsghdr *reply, struct gp_dcb *dcb)
{
	if (reply->nlmsg_type == RTM_GETDCB &&
	    mnl_nlmsg_get_payload_len(reply) >= sizeof(struct dcbmsg))
		mnl_attr_parse(reply, sizeof(struct dcbmsg), on_attribute, dcb);
}

static void ask_netdev(const struct mnl_socket *socket, const char *netdev, struct gp_dcb *dcb)
{
	alignas(struct nlmsghdr) char buffer[8192];
	struct nlmsghdr *const message = mnl_nlmsg_put_header(buffer);
	struct dcbmsg *const request = mnl_nlmsg_put_extra_header(message, sizeof(*request));

	message->nlmsg_type = RTM_GETDCB;
	message->nlmsg_flags = NLM_F_REQUEST;
	request->cmd = DCB_CMD_IEEE_GET;
	mnl_attr_put_strz(message, DCB_ATTR_IFNAME, netdev);
	if (mnl_socket_sendto(socket, message, message->nlmsg_len) < 0)
		return;

	const ssize_t length = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));
	if (length > 0 && mnl_nlmsg_ok(message, (int)length))
		gp_dcb_parse(message, dcb);
}

void gp_dcb_ask(const struct gp_scope *scope, struct gp_dcb answers[])
{
	struct mnl_socket *const socket = mnl_socket_open(NETLINK_ROUTE);

	if (!socket)
		return;
	gp_for_each_roce_rail (i, scope)
		ask_netdev(socket, scope->node->ports.items[i].netdev, &answers[i]);
	mnl_socket_close(socket);
}
