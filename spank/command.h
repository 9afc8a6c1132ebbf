/*
 * What only srun, sbatch and salloc can know, from their command lines. They leave it in variables
 * that start with SLURM_, which reach the nodes even under --export=NONE.
 */
#ifndef GPUPOD_SPANK_COMMAND_H
#define GPUPOD_SPANK_COMMAND_H

#include <stdbool.h>

/* Whether the binding in SLURM_CPU_BIND was given by the user, or is implied by another option. */
#define GP_CPU_BIND_VARIABLE "SLURM_GPUPOD_CPU_BIND"
#define GP_CPU_BIND_GIVEN "given"
#define GP_CPU_BIND_IMPLIED "implied"

/* The job was made with --exclusive, so it holds all GPUs. A batch job has SLURM_JOB_GPUS. */
#define GP_EXCLUSIVE_VARIABLE "SLURM_GPUPOD_EXCLUSIVE"

/* The step was started with --gres=none, --gpus=0 or the like. */
#define GP_NO_GPUS_VARIABLE "SLURM_GPUPOD_NO_GPUS"

/* Sets or unsets those, and GP_RANKS_BOUND_VARIABLE, in the calling process. */
void gp_command_describe(bool is_srun);

#endif
