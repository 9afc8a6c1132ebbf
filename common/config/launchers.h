/* What launchers tell their workers, and what a command line says of the user's wishes. */
#ifndef GPUPOD_LAUNCHERS_H
#define GPUPOD_LAUNCHERS_H

#include "common/base/error.h"

/* `gpupod exec` sets it, so that the worker is not placed a second time. */
#define GP_PLACED_VARIABLE "GPUPOD_PLACED"

/* An srun that mpirun started sets it, to tell the other nodes of gp_binds_ranks(). */
#define GP_RANKS_BOUND_VARIABLE "SLURM_GPUPOD_RANKS_BOUND"

#define GP_OPEN_MPI_RANK "OMPI_COMM_WORLD_LOCAL_RANK"

enum gp_launcher {
	GP_NO_LAUNCHER,
	GP_PYTORCH, /* all that set LOCAL_RANK, which is also the number of the worker's device */
	GP_OPEN_MPI,
	GP_OTHER_MPI,
};

/* A worker's place among its launcher's on the node. */
struct gp_rank {
	enum gp_launcher launcher;
	unsigned number;
	unsigned count; /* 0 if the launcher does not say */
};

/*
 * Takes the first launcher that gives a rank, unless that has no count and may be a copy. It fails
 * if they are not numbers within GP_MAX_TASKS. Without a rank, `rank` is left as {0}.
 */
bool gp_rank_read(char *const environment[], struct gp_rank *rank, struct gpupod_error *error);

bool gp_rank_equals(struct gp_rank a, struct gp_rank b);

/* Whether a word of the command names numactl, taskset or the like. */
bool gp_command_sets_mask(char *const command[]);

/* Whether it is mpirun, with an option or a wrapper by which the user binds the ranks. */
bool gp_binds_ranks(pid_t process);

/* Whether an Open MPI rank's variables, or the files in its HOME, choose a binding. As the user. */
bool gp_environment_binds_ranks(char *const environment[]);

#endif
