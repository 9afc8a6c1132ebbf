/*
 * What `gpupod verify` and the all-reduce program tell each other, over a socket on the program's
 * standard input. The program sends its state, receives a job if it is ready, and sends its state
 * again. This header needs neither NCCL nor CUDA.
 */
#ifndef GPUPOD_NCCL_PROTOCOL_H
#define GPUPOD_NCCL_PROTOCOL_H

#include <stdbool.h>
#include <stdint.h>

#include "cli/nccl/log.h"

#define GP_NCCL_PROGRAM GP_LIBEXEC_DIR "/gpupod-allreduce"

/* Its argument on the first node and on the others. The number changes with these records. */
#define GP_NCCL_LEAD "--lead=1"
#define GP_NCCL_FOLLOW "--follow=1"

struct gp_nccl_id {
	char bytes[128];
};

enum gp_nccl_stage {
	GP_NCCL_NOT_STARTED,
	GP_NCCL_ABSENT, /* no program, library, driver or GPU */
	GP_NCCL_FAILED,
	GP_NCCL_READY,
	GP_NCCL_DONE,
};

struct gp_nccl_state {
	enum gp_nccl_stage stage;
	char cause[256]; /* if it is absent or has failed */
	char version[16];
	uint32_t gpu_count;
	struct gp_nccl_id id; /* on the first node */
	double bus_gbytes_per_s;
	uint32_t connections[GP_PATH_COUNT];
};

struct gp_nccl_job {
	struct gp_nccl_id id;
	uint32_t first_rank; /* this node's GPUs take the ranks from here on */
	uint32_t rank_count;
	uint32_t mib; /* on each GPU */
};

#endif
