/* How NCCL's data crosses the network. No call tells, so it is read from NCCL's log. */
#ifndef GPUPOD_NCCL_LOG_H
#define GPUPOD_NCCL_LOG_H

#include <stdint.h>

/* From best to worst. */
enum gp_nccl_path {
	GP_PATH_NONE, /* no network, as within one NVLink domain */
	GP_PATH_GPUDIRECT,
	GP_PATH_HOST_MEMORY,
	GP_PATH_SOCKETS,
	GP_PATH_COUNT,
};

/* The path of the network connection that a line announces; for any other line, none. */
enum gp_nccl_path gp_nccl_line_path(const char *line);

/* The worst path that has any connections. */
enum gp_nccl_path gp_nccl_worst_path(const uint32_t connections[GP_PATH_COUNT]);

/* For scripts, and for people. */
const char *gp_nccl_path_name(enum gp_nccl_path path);
const char *gp_nccl_path_words(enum gp_nccl_path path);

#endif
