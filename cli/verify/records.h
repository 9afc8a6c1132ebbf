/*
 * What the nodes tell each other. The step's first node leads: it gives each node an order, and
 * each answers with its whole state. All run the same build, so records travel as they are.
 */
#ifndef GPUPOD_VERIFY_RECORDS_H
#define GPUPOD_VERIFY_RECORDS_H

#include <stdint.h>

#include "cli/nccl/protocol.h"
#include "common/topology/pci.h"

/* As many as NCCL can use. */
#define GP_MAX_RAILS 32
#define GP_NO_RAIL GP_MAX_RAILS

/* What a peer needs in order to write to a rail. */
struct gp_rail_address {
	uint8_t gid[16];
	uint16_t lid;
	uint8_t mtu; /* an enum ibv_mtu */
	uint32_t sending_qp;
	uint32_t receiving_qp;
	uint32_t key;
	uint64_t buffer;
	uint64_t seed; /* of the data that this rail sends */
};

enum gp_rail_condition {
	GP_RAIL_READY,
	GP_RAIL_DOWN,     /* its port is not active */
	GP_RAIL_UNUSABLE, /* it could not be set up */
	GP_RAIL_FAILED,   /* its writes to the next node do not complete */
};

struct gp_rail_state {
	char name[72]; /* "mlx5_0:1" */
	gp_pci_address pci;
	uint32_t port;
	uint32_t rate_gbps;
	struct gp_rail_address address;
	enum gp_rail_condition condition;
	char cause[160];      /* unless it is ready */
	double gbps;          /* its best measurement; 0 before the first */
	uint32_t wrong_bytes; /* in what the previous node wrote to it */
};

struct gp_node_state {
	char no_rails[256]; /* why rail_count is 0 */
	struct gp_nccl_state nccl;
	uint32_t rail_count;
	struct gp_rail_state rails[GP_MAX_RAILS];
};

enum gp_action {
	GP_OPEN_RAILS,
	GP_CONNECT_RAILS, /* the states of the previous and the next node follow the order */
	GP_PROBE_RAILS,
	GP_MEASURE_RAIL,
	GP_COMPARE_DATA,
	GP_START_NCCL,
	GP_RUN_NCCL,
	GP_FINISH,
};

struct gp_order {
	enum gp_action action;
	uint32_t rail;           /* to measure */
	struct gp_nccl_job nccl; /* to run */
};

/* Makes a state that came from another process safe to index with and to print. */
void gp_node_state_clean(struct gp_node_state *state);

/*
 * The rail of `other` that is wired like `node`'s rail, or GP_NO_RAIL. Rails pair off in PCI
 * order; where a node lacks some, by address, so that the gap does not shift the rest.
 */
unsigned gp_rail_partner(const struct gp_node_state *node, unsigned rail,
			 const struct gp_node_state *other);

/* Whether the rail was set up, and so can be written to. */
bool gp_rail_is_open(const struct gp_rail_state *rail);

#endif
