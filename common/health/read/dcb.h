/* Priority flow control and the DSCP table, through DCB netlink. */
#ifndef GPUPOD_HEALTH_DCB_H
#define GPUPOD_HEALTH_DCB_H

#include "common/health/scope.h"

#define GP_DSCP_COUNT 64

struct gp_dcb {
	bool answered;
	uint8_t pfc;      /* bit n: priority n is lossless */
	bool trusts_dscp; /* it has a DSCP table */
	uint8_t priorities[GP_DSCP_COUNT];
};

struct nlmsghdr;

/*
 * Fills in the scope's RoCE rails. It can hang: the kernel answers under its lock for all
 * interfaces, after asking the adapter's firmware.
 */
void gp_dcb_ask(const struct gp_scope *scope, struct gp_dcb answers[]);

/* Reads the kernel's reply to DCB_CMD_IEEE_GET, whose length has been checked. */
void gp_dcb_parse(const struct nlmsghdr *reply, struct gp_dcb *dcb);

#endif
