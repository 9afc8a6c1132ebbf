#include "spank/advice.h"

#include <slurm/slurm.h>

#include "spank/told.h"

#define INHERITING_RELEASE SLURM_VERSION_NUM(23, 11, 0)

static const char *inherited_cpus_fix(void)
{
	return SLURM_VERSION_NUMBER >= INHERITING_RELEASE
		       ? ". srun inherits the job's -c, unless you first run "
			 "`unset SLURM_CPUS_PER_TASK SLURM_TRES_PER_TASK`"
		       : "";
}

void gp_advise_on_cores(spank_t spank, const struct gpupod_step *step, bool could_hold_more)
{
	const unsigned far = gpupod_step_shortfall(step, GPUPOD_FAR_TASKS);
	const unsigned tasks = gp_job_local_tasks(spank);

	if (far > 0)
		gp_job_say(spank,
			   "the step holds no core beside the GPU of %u of its %u tasks; %s%s", far,
			   tasks,
			   could_hold_more
				   ? "drop -c, --exact and --exclusive from srun, so that it gets "
				     "all the job's cores"
				   : "ask for more cores, or give --exclusive to sbatch or salloc",
			   could_hold_more ? inherited_cpus_fix() : "");
	else if (gpupod_step_shortfall(step, GPUPOD_ONE_CORE_TASKS) == tasks && could_hold_more)
		gp_job_say(spank,
			   "each task has one core, though the job holds more; "
			   "raise srun -c, or drop it to share out all the job's cores%s",
			   inherited_cpus_fix());
}

static bool is_first_node(spank_t spank)
{
	return gp_job_number(spank, "SLURM_NODEID") == 0;
}

void gp_advise_on_map(spank_t spank, const struct gpupod_step *step)
{
	if (is_first_node(spank) && gpupod_step_shortfall(step, GPUPOD_GUESSED_TASKS) > 0)
		gp_job_say(spank,
			   "there are fewer tasks than GPUs, so each is placed for a group of "
			   "them; if task i uses only GPU i, add --gpupod-map=first");
}

void gp_advise_on_workers(spank_t spank, const struct gpupod_error *why_unfollowed)
{
	static const char matter[] = "workers";

	/* mpirun's daemons run on the nodes after the shell's, which has said it. */
	if (!is_first_node(spank) || gp_job_step_kind(spank) == GP_STEP_OF_DAEMONS ||
	    gp_was_told(spank, matter, ""))
		return;
	gp_job_say(spank,
		   "the workers of torchrun, mpirun and the like are not placed, as %s; "
		   "put `gpupod exec` before their program",
		   why_unfollowed->message);
	gp_note_as_told(spank, matter, "");
}
