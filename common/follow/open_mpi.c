#include "common/follow/open_mpi.h"

#include "common/base/strings.h"
#include "common/follow/programs.h"
#include "common/plan/workers.h"

static bool is_part_of_a_rank(const struct gp_process *process)
{
	struct gp_strings environment;
	const bool is_part = gp_strings_read(process->folder.fd, "environ", &environment) &&
			     gp_environment_get(environment.items, GP_OPEN_MPI_RANK);

	gp_strings_free(&environment);
	return is_part;
}

/* Nothing between the process and mpirun, or its daemon, may have changed a mask. */
static bool comes_from_plain_mpirun(const struct gp_lineage *lineage, const cpu_set_t *mask)
{
	for (unsigned i = 1; i < lineage->count; i++) {
		const struct gp_process *const ancestor = &lineage->members[i];

		/* Apptainer's starter does not keep the rank's environment. */
		if (!gp_process_has_mask(ancestor, mask) ||
		    !(is_part_of_a_rank(ancestor) || gp_is_wrapper(ancestor)))
			return gp_process_has_mask(ancestor, &lineage->task->report.mask) &&
			       !is_part_of_a_rank(ancestor) && !gp_binds_ranks(ancestor->id.pid);
	}
	return false;
}

bool gp_open_mpi_bound_unasked(const struct gp_machine *machine, const struct gp_lineage *lineage,
			       char *const environment[], const cpu_set_t *mask)
{
	const unsigned rank = gp_environment_number(environment, GP_OPEN_MPI_RANK);
	cpu_set_t all;

	/* Where no cpuset confines it, it may deal out the whole node. */
	gp_machine_cpus(machine, gp_mask_below(machine->domain_count), &all);
	return gp_environment_get(environment, GP_OPEN_MPI_RANK) &&
	       (gp_is_open_mpis_default(machine, &lineage->task->report.mask, rank, mask) ||
		gp_is_open_mpis_default(machine, &all, rank, mask)) &&
	       comes_from_plain_mpirun(lineage, mask) && !gp_environment_binds_ranks(environment);
}
