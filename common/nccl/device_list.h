/* Lists of devices in variables, matched as the library that reads each one does. */
#ifndef GPUPOD_NCCL_DEVICE_LIST_H
#define GPUPOD_NCCL_DEVICE_LIST_H

#include "common/base/words.h"

#define GP_DEVICE_LIST_MAX_ENTRIES 64
#define GP_ANY_PORT (-1)

enum gp_dialect {
	GP_DIALECT_NCCL,    /* [^][=]name[:port], where a name is a prefix unless there is a '=' */
	GP_DIALECT_NVSHMEM, /* [^]name[:port] */
	GP_DIALECT_UCX,     /* the same, or "all" */
};

struct gp_device_list_entry {
	struct gp_span name;
	long port;
};

/* It points into the text that it was read from. */
struct gp_device_list {
	bool excludes;
	bool exact;
	unsigned count; /* 0: the list matches everything */
	struct gp_device_list_entry entries[GP_DEVICE_LIST_MAX_ENTRIES];
};

/* Like the libraries, it trims no blanks and ignores the entries past their limits. */
void gp_device_list_parse(const char *text, enum gp_dialect dialect,
			  struct gp_device_list *devices);

/* `port` is GP_ANY_PORT for a network interface. */
bool gp_device_list_entry_matches(const struct gp_device_list *devices, unsigned entry,
				  const char *name, long port);
bool gp_device_list_selects(const struct gp_device_list *devices, const char *name, long port);

#endif
