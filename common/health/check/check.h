/* The checks: pure functions from what was read to findings. docs/checks.md explains each. */
#ifndef GPUPOD_HEALTH_CHECK_H
#define GPUPOD_HEALTH_CHECK_H

#include "common/health/facts.h"
#include "common/health/findings.h"
#include "common/health/scope.h"

#define GP_WHOLE_NODE "node" /* the subject of a finding about no device in particular */

/* Causes that a launch tells the user of, and those that only `gpupod check` shows. */
#define GP_TOLD(kind, remedy)                                                                      \
	{                                                                                          \
		.status = GP_STATUS_##kind, .told = true, .fix = (remedy)                          \
	}
#define GP_QUIET(kind, remedy)                                                                     \
	{                                                                                          \
		.status = GP_STATUS_##kind, .fix = (remedy)                                        \
	}

typedef void gp_check(const struct gp_scope *scope, const struct gp_facts *facts,
		      struct gp_findings *findings);

gp_check gp_check_gpu_count;
gp_check gp_check_fabric_manager;
gp_check gp_check_nvlink;
gp_check gp_check_nic_count;
gp_check gp_check_rdma_port;
gp_check gp_check_device_lists;
gp_check gp_check_rdma_rate;
gp_check gp_check_gpudirect_rdma;
gp_check gp_check_pcie_link;
gp_check gp_check_pcie_acs;
gp_check gp_check_roce_gid;
gp_check gp_check_roce_mtu;
gp_check gp_check_roce_pfc;
gp_check gp_check_gpudirect_storage;
gp_check gp_check_memlock;
gp_check gp_check_socket_interface;
gp_check gp_check_efa;
gp_check gp_check_tcpx;

struct gp_subject {
	char text[80];
};

/* A GPU's PCI address. */
struct gp_subject gp_gpu_subject(const struct gp_scope *scope, unsigned gpu);

/* A port's device, with its number if that is not 1. */
struct gp_subject gp_port_subject(const struct gp_port *port);

/* Whether the scope has RDMA rails. If not, it adds the finding that the check does not apply. */
bool gp_require_rails(const struct gp_scope *scope, struct gp_findings *findings);

/* Whether nic-count finds a rail missing, which then explains other symptoms. */
bool gp_rails_are_missing(const struct gp_scope *scope);

#endif
