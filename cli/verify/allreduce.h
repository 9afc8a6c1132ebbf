/* Runs the NCCL all-reduce program on this node. It is apart so that only it needs NCCL. */
#ifndef GPUPOD_VERIFY_ALLREDUCE_H
#define GPUPOD_VERIFY_ALLREDUCE_H

#include <sys/types.h>

#include "cli/nccl/protocol.h"

/* Starts as {0}, but for `state`, in which the functions record what the program says. */
struct gp_allreduce {
	struct gp_nccl_state *state;
	pid_t pid;
	int fd;
};

void gp_allreduce_start(struct gp_allreduce *allreduce, const char *program, bool first_node,
			double limit_s);
void gp_allreduce_run(struct gp_allreduce *allreduce, const struct gp_nccl_job *job,
		      double limit_s);
void gp_allreduce_stop(struct gp_allreduce *allreduce);

#endif
