#include "common/health/health.h"

#include <stdlib.h>
#include <string.h>

#include "common/health/check/check.h"
#include "common/health/read/read.h"

/* The steps to which a check matters. */
enum concern {
	ANY_STEP,
	PEERS,         /* with several GPUs on this node */
	COMMUNICATION, /* with peers on this node or another */
	MULTI_NODE,
	RAILS, /* multi-node, on a node that has RDMA rails */
};

/* A reader may use the facts of the topics before it. */
enum topic {
	DRIVER,
	NVSWITCH,
	NVML,
	PORT_STATES,
	GDR,
	PCIE,
	GIDS,
	MTUS,
	PFC,
	CHOSEN_GIDS,
	STORAGE,
	MEMLOCK,
	INTERFACES,
	TCPX,
};

static const struct reader {
	gp_reader *read;
	bool as_user;
} readers[] = {
	[DRIVER] = {gp_read_driver, false},
	[NVSWITCH] = {gp_read_nvswitch, false},
	[NVML] = {gp_read_nvml, false},
	[PORT_STATES] = {gp_read_port_states, false},
	[GDR] = {gp_read_gdr, false},
	[PCIE] = {gp_read_pcie, false},
	[GIDS] = {gp_read_gids, false},
	[MTUS] = {gp_read_mtus, false},
	[PFC] = {gp_read_pfc, false},
	[CHOSEN_GIDS] = {gp_read_chosen_gids, true},
	[STORAGE] = {gp_read_storage, true},
	[MEMLOCK] = {gp_read_memlock, true},
	[INTERFACES] = {gp_read_interfaces, true},
	[TCPX] = {gp_read_tcpx, true},
};

#define READS(topic) (1U << (topic))

/* Rows that share an id are one check to the user. */
static const struct check {
	const char *id;
	gp_check *judge;
	enum concern concern;
	unsigned topics;
} checks[] = {
	{"gpu-count", gp_check_gpu_count, ANY_STEP, READS(DRIVER) | READS(NVSWITCH) | READS(NVML)},
	{"fabric-manager", gp_check_fabric_manager, ANY_STEP, READS(NVSWITCH) | READS(NVML)},
	{"nvlink", gp_check_nvlink, PEERS, READS(NVSWITCH) | READS(NVML)},
	{"nic-count", gp_check_nic_count, MULTI_NODE, READS(PORT_STATES)},
	{"rdma-port", gp_check_rdma_port, MULTI_NODE, READS(PORT_STATES)},
	{"rdma-port", gp_check_device_lists, COMMUNICATION, READS(INTERFACES)},
	{"rdma-rate", gp_check_rdma_rate, RAILS, 0},
	{"gpudirect-rdma", gp_check_gpudirect_rdma, RAILS, READS(GDR) | READS(PCIE)},
	{"pcie-link", gp_check_pcie_link, MULTI_NODE, READS(PCIE)},
	{"pcie-acs", gp_check_pcie_acs, RAILS, READS(PCIE)},
	{"roce-gid", gp_check_roce_gid, RAILS, READS(GIDS) | READS(CHOSEN_GIDS)},
	{"roce-mtu", gp_check_roce_mtu, RAILS, READS(GIDS) | READS(MTUS)},
	{"roce-pfc", gp_check_roce_pfc, RAILS, READS(PFC)},
	{"gpudirect-storage", gp_check_gpudirect_storage, ANY_STEP, READS(STORAGE)},
	{"memlock", gp_check_memlock, RAILS, READS(MEMLOCK)},
	{"efa", gp_check_efa, MULTI_NODE, READS(PORT_STATES)},
	{"tcpx", gp_check_tcpx, MULTI_NODE, READS(TCPX)},
	{"socket-interface", gp_check_socket_interface, COMMUNICATION, READS(INTERFACES)},
};

static bool is_concerned(const struct gp_scope *scope, enum concern concern)
{
	switch (concern) {
	case ANY_STEP:
		return true;
	case PEERS:
		return scope->multi_gpu;
	case COMMUNICATION:
		return scope->multi_gpu || scope->multi_node;
	case MULTI_NODE:
		return scope->multi_node;
	case RAILS:
		return scope->multi_node && gp_scope_has_rdma(scope);
	}
	return false;
}

static bool is_skipped_by_site(const struct gp_scope *scope, const struct check *check)
{
	const char *cursor = scope->config->node.skip_checks;

	for (struct gp_span id; gp_list_next(&cursor, &id);) {
		if (gp_span_equals_ignoring_case(id, check->id))
			return true;
	}
	return false;
}

static bool is_wanted(const struct gp_scope *scope, const struct check *check)
{
	return !is_skipped_by_site(scope, check) &&
	       (!scope->at_launch || is_concerned(scope, check->concern));
}

static bool is_check(struct gp_span id)
{
	for (size_t i = 0; i < GP_LENGTH(checks); i++) {
		if (gp_span_equals_ignoring_case(id, checks[i].id))
			return true;
	}
	return false;
}

static void read_topics(const struct gp_scope *scope, bool as_user, struct gp_facts *facts)
{
	unsigned topics = 0;

	for (size_t i = 0; i < GP_LENGTH(checks); i++) {
		if (is_wanted(scope, &checks[i]))
			topics |= checks[i].topics;
	}
	gp_for_each_bit (topic, topics) {
		if (readers[topic].as_user == as_user)
			readers[topic].read(scope, facts);
	}
}

struct gp_facts *gp_health_read(const struct gp_scope *scope, struct gpupod_error *error)
{
	const char *cursor = scope->config->node.skip_checks;

	for (struct gp_span id; gp_list_next(&cursor, &id);) {
		if (!is_check(id)) {
			gp_fail(error, "skip_checks: there is no check '%.*s'", GP_SPAN(id));
			return NULL;
		}
	}

	struct gp_facts *const facts = calloc(1, sizeof(*facts));
	struct gp_scope without_user = *scope;

	without_user.user = NULL;
	if (facts)
		read_topics(&without_user, false, facts);
	else
		gp_fail_memory(error);
	return facts;
}

void gp_health_read_as_user(const struct gp_scope *scope, struct gp_facts *facts)
{
	read_topics(scope, true, facts);
}

bool gp_health_judge(const struct gp_scope *scope, const struct gp_facts *facts,
		     struct gp_findings *findings, struct gpupod_error *error)
{
	*findings = (struct gp_findings){.only_told = scope->at_launch};
	for (size_t i = 0; i < GP_LENGTH(checks); i++) {
		const struct check *const check = &checks[i];
		const bool continued = i > 0 && strcmp(check->id, checks[i - 1].id) == 0;

		findings->check = check->id;
		if (is_wanted(scope, check))
			check->judge(scope, facts, findings);
		else if (!continued)
			gp_found(findings, &gp_not_applicable, "node", "listed in skip_checks");
	}
	return !findings->failed || gp_fail_memory(error);
}
