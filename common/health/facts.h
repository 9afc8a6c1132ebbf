/* What was read for the health checks. Zero always stands for "not known". */
#ifndef GPUPOD_HEALTH_FACTS_H
#define GPUPOD_HEALTH_FACTS_H

#include "common/topology/ports.h"

#define GP_MAX_BRIDGES 256
#define GP_MAX_INTERFACES 256
#define GP_DSCP_COUNT 64
#define GP_UNLIMITED UINT64_MAX

enum gp_answer {
	GP_UNKNOWN,
	GP_NO,
	GP_YES,
};

static inline enum gp_answer gp_answer_of(bool truth)
{
	return truth ? GP_YES : GP_NO;
}

struct gp_driver_facts {
	enum gp_answer loaded;
	unsigned gpu_count; /* that it lists */
	gp_mask listed;     /* those of them that the machine has */
	gp_mask excluded;
	gp_mask unreadable; /* whose description could not be read */
};

enum gp_fabric_manager {
	GP_FABRIC_MANAGER_UNKNOWN,
	GP_FABRIC_MANAGER_RUNNING,
	GP_FABRIC_MANAGER_ABSENT,
	GP_FABRIC_MANAGER_STALE, /* its pid file has outlived it */
};

struct gp_nvswitch_facts {
	enum gp_answer present;
	enum gp_fabric_manager manager;
};

enum gp_fabric_state {
	GP_FABRIC_UNKNOWN,
	GP_FABRIC_NONE, /* before H100, or without NVSwitches */
	GP_FABRIC_NOT_STARTED,
	GP_FABRIC_IN_PROGRESS,
	GP_FABRIC_FAILED,
	GP_FABRIC_READY,
};

#define GP_FABRIC_WORDS "unknown", "none", "not-started", "in-progress", "failed", "ready"

struct gp_nvml_gpu {
	bool lost;
	bool mig;
	bool links_known;
	uint8_t links; /* that it has, cabled or not */
	uint8_t links_up;
	enum gp_fabric_state fabric;
};

struct gp_nvml_facts {
	bool hung;
	char problem[160]; /* why there are no answers; else empty */
	struct gp_nvml_gpu gpus[GP_MAX_GPUS];
};

struct gp_gdr_facts {
	enum gp_answer peer_memory;
	enum gp_answer open_driver; /* this and the next are read only without peer memory */
	enum gp_answer dmabuf;
};

enum gp_platform {
	GP_PLATFORM_UNKNOWN,
	GP_PLATFORM_X86, /* bare metal */
	GP_PLATFORM_VIRTUAL,
	GP_PLATFORM_OTHER,
};

struct gp_pcie_link {
	uint8_t width;
	uint16_t speed; /* in tenths of a GT/s */
};

/* A port on the way from a GPU to its rail. */
struct gp_bridge {
	gp_pci_address address;
	gp_mask gpus;
	enum gp_answer has_acs;
	uint16_t acs_offset;
};

/* What cannot change before a reboot. */
struct gp_pcie_layout {
	enum gp_platform platform;
	bool paths_known;
	unsigned bridge_count;
	struct gp_bridge bridges[GP_MAX_BRIDGES];
	/* The best that both ends of each link can do. */
	struct gp_pcie_link gpu_links[GP_MAX_GPUS];
	struct gp_pcie_link port_links[GP_MAX_PORTS];
};

enum gp_iommu {
	GP_IOMMU_UNKNOWN,
	GP_IOMMU_OFF,
	GP_IOMMU_PASSTHROUGH,
	GP_IOMMU_TRANSLATING,
};

struct gp_acs {
	bool known;
	uint16_t control;
};

struct gp_pcie_facts {
	struct gp_pcie_layout layout;
	enum gp_iommu iommu;
	struct gp_acs acs[GP_MAX_BRIDGES];
	struct gp_pcie_link gpu_links[GP_MAX_GPUS];
	struct gp_pcie_link port_links[GP_MAX_PORTS];
};

/* In order of merit. */
enum gp_gid_kind {
	GP_GID_UNKNOWN,
	GP_GID_EMPTY,
	GP_GID_V1,
	GP_GID_V2_LINK_LOCAL,
	GP_GID_V2_IPV6,
	GP_GID_V2_IPV4,
};

struct gp_dcb {
	bool answered;
	uint8_t pfc;      /* bit n: priority n is lossless */
	bool trusts_dscp; /* it has a DSCP table */
	uint8_t priorities[GP_DSCP_COUNT];
};

struct gp_port_facts {
	char state[48]; /* the kernel's words, for a port that is not active */
	enum gp_gid_kind best_gid;
	unsigned best_gid_index;
	enum gp_gid_kind chosen_gid; /* the entry that NCCL_IB_GID_INDEX names */
	char netdev[IF_NAMESIZE];    /* of the best GID, which may be a VLAN on the port's own */
	unsigned netdev_mtu;
	unsigned verbs_mtu;
	bool class_forced; /* the driver overrides every program's traffic class */
	uint8_t forced_class;
	struct gp_dcb dcb;
};

struct gp_storage_facts {
	enum gp_answer nvidia_fs;
	enum gp_answer storage_scale; /* is mounted */
	enum gp_answer configured;    /* a cufile.json exists, and is valid */
	char path[256];
	bool compat_forbidden;
	bool compat_forced;
	bool p2pdma;
	unsigned address_count;
	unsigned foreign_addresses; /* that are not this node's, or are no addresses */
};

struct gp_memlock_facts {
	bool known;
	bool propagated; /* from the host where the job was submitted */
	uint64_t bytes;
};

/* Those that are running and have an address. */
struct gp_interface_facts {
	bool known;
	unsigned count;
	char names[GP_MAX_INTERFACES][IF_NAMESIZE];
};

/* Of the files and the socket that the profile names. */
struct gp_tcpx_facts {
	bool in_job; /* of several nodes, for which a prolog has provided them */
	enum gp_answer plugin;
	enum gp_answer paths;
	char path[256]; /* the first of those that is in doubt */
	enum gp_answer daemon;
};

/* Arrays of GPUs and ports are in the order of the node's. */
struct gp_facts {
	struct gp_driver_facts driver;
	struct gp_nvswitch_facts nvswitch;
	struct gp_nvml_facts nvml;
	struct gp_gdr_facts gdr;
	struct gp_pcie_facts pcie;
	bool ports_unreadable; /* the node may have ports, though none was found */
	struct gp_port_facts ports[GP_MAX_PORTS];
	struct gp_storage_facts storage;
	struct gp_memlock_facts memlock;
	struct gp_interface_facts interfaces;
	struct gp_tcpx_facts tcpx;
};

#endif
