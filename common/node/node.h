/* A node as it is now: the running one, or one replayed from a file. */
#ifndef GPUPOD_NODE_H
#define GPUPOD_NODE_H

#include <limits.h>

#include "common/config/node_name.h"
#include "common/node/driver.h"
#include "common/os/sysroot.h"
#include "common/profile/profile.h"
#include "common/topology/machine.h"
#include "common/topology/ports.h"

enum gp_node_source {
	GP_NODE_LIVE,    /* this machine; its layout may come from an XML file that fits it */
	GP_NODE_CAPTURE, /* a folder that stands for the root of another machine */
	GP_NODE_XML,     /* another machine's layout and nothing else: the root is empty */
};

enum gp_part_kind {
	GP_PART_GPU,
	GP_PART_RAIL,
	GP_PART_KINDS,
};

/* See out_of_service.h. */
struct gp_out_of_service {
	struct gp_node_name node;
	const char *lists[GP_PART_KINDS]; /* with the items of all nodes */
	gp_mask gpus;                     /* those listed, and those that the driver excludes */
};

struct gp_node {
	enum gp_node_source source;
	const struct gp_host *host;
	struct gp_root root;
	struct gp_machine machine;
	bool shows_gpu_memory; /* as NUMA nodes; known only of a live node */
	struct gp_ports ports;
	struct gpupod_error ports_stalled; /* why there are none; else empty */
	char front_end[IF_NAMESIZE];       /* for TCP; may be empty */
	struct gp_driver driver;
	struct gp_out_of_service out_of_service;
	struct gp_profile profile;
	struct gp_text nccl_conf; /* the node's own, in /etc */
	const char *listed_rails; /* the site's list, else the profile's, else NULL */
	bool rails_isolated;
	uint64_t key;                 /* tells its stalls from those of other nodes */
	char nccl_topology[PATH_MAX]; /* the file that paired GPUs and NICs; else empty */
	bool pairs_as_nccl;           /* that is whichever file NCCL will read */
	bool has_default_topology;    /* NCCL reads it unless it is given another */
	struct gpupod_error warning;  /* about a vendor's file; else empty */
};

/* Sets each port's role and GPUs. */
void gp_node_choose_rails(struct gp_node *node);

#endif
