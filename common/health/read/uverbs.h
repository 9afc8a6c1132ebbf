/* The character devices through which a program reaches the RDMA devices. */
#ifndef GPUPOD_HEALTH_UVERBS_H
#define GPUPOD_HEALTH_UVERBS_H

#include "common/health/facts.h"

#define GP_MAX_UVERBS 8192 /* as in the kernel */

enum gp_access {
	GP_ACCESS_UNKNOWN,
	GP_ACCESS_GRANTED,
	GP_ACCESS_MISSING,
	GP_ACCESS_DENIED,    /* by the modes */
	GP_ACCESS_FILTERED,  /* by the device cgroup */
	GP_ACCESS_ROOT_ONLY, /* the reader is root, and no other user could */
	GP_ACCESS_NO_DEVICE, /* the kernel has made none for the port */
};

struct gp_uverbs_name {
	enum gp_answer exists;
	uint16_t number;
	enum gp_access recorded; /* by a capture, whose own files' modes mean nothing */
};

/* Which uverbs device each port has, as sysfs says. */
struct gp_uverbs_names {
	enum gp_answer has_class; /* which the module ib_uverbs makes */
	struct gp_uverbs_name ports[GP_MAX_PORTS];
};

/* What the user finds in /dev/infiniband. */
struct gp_uverbs_files {
	enum gp_access unlisted; /* to a device that the folder does not show */
	unsigned count;
	unsigned granted;
	uint8_t access[GP_MAX_UVERBS]; /* an enum gp_access; unknown for those not listed */
};

extern const struct gp_reading gp_uverbs_names_reading;
extern const struct gp_reading gp_uverbs_files_reading;

/* The user's access to the port at that index. It needs both readings. */
enum gp_access gp_uverbs_access(const struct gp_node *node, const struct gp_facts *facts,
				unsigned port);

#endif
