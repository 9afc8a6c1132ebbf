#include "job_submit/nics.h"

#include <sys/param.h>

/* The tasks on each whole node, or 0 if Slurm is free to choose. */
static uint32_t tasks_on_each_node(const struct gp_request *job, const struct gp_fit *fit)
{
	if (job->gpus.per_task)
		return fit->node->gpus / job->gpus.per_task;
	if (job->tasks_per_node)
		return job->tasks_per_node;
	if (job->tasks_per_gpu)
		return job->tasks_per_gpu * fit->node->gpus;
	if (job->max_nodes == 1)
		return job->tasks;
	return job->tasks == fit->nodes ? 1 : 0;
}

/*
 * With a second GRES, Slurm drops the default CPUs per GPU, and 24.11 finds no node for a job that
 * has its own and tasks per node. Returns false if no other count gives it as many CPUs.
 */
static bool count_cpus_by_task(const struct gp_request *job, struct gp_verdict *verdict)
{
	const struct gp_fit *const fit = &verdict->fit;
	const struct gp_room room = gp_room(job, fit->partition, fit->node);
	const uint64_t tasks = tasks_on_each_node(job, fit);
	const uint64_t wanted = (uint64_t)room.cpus_per_gpu * fit->node->gpus;

	if (!tasks && !job->cpus_per_gpu && wanted > job->cpus_per_node)
		verdict->changes.cpus_per_node = (uint32_t)MIN(wanted, NO_VAL16 - 1);
	if (!wanted || !tasks ||
	    (!job->cpus_per_gpu && wanted <= tasks * room.cpus_per_task && !job->gpus.per_task))
		return true;

	const uint64_t each = MIN(howmany(wanted, tasks), MAX(room.cpus / tasks, 1));
	verdict->changes.cpus_per_task = (uint32_t)MIN(each, NO_VAL16 - 1);
	verdict->changes.cpus = (uint32_t)MIN(fit->nodes * tasks * each, NO_VAL - 1);
	verdict->notes |= gp_bit(GP_NOTE_CPUS_RESTATED);
	return roundup(each * tasks, fit->node->cpus_per_core) >= wanted;
}

/* Returns false if Slurm would miscount the job once it has the NICs. */
static bool restate(const struct gp_request *request, uint64_t gpus, bool whole,
		    struct gp_verdict *verdict)
{
	struct gp_request job = gp_request_after(request, verdict);

	/* A node that MinNodes adds has no task to count its CPUs by. */
	if (request->tasks && request->tasks < request->min_nodes)
		return false;
	/* Slurm holds every GRES to --ntasks-per-gpu, so the NICs would set another count of tasks.
	 */
	if (job.tasks_per_gpu && verdict->changes.nics != gpus) {
		if (!whole)
			return false;
		verdict->changes.tasks_per_node =
			(uint32_t)MIN(gpus * job.tasks_per_gpu, NO_VAL16 - 1);
		job = gp_request_after(request, verdict);
		/* Tasks per node cap its CPUs, and for --cores-per-socket sbatch asks for more. */
		if (job.cpus / job.cpus_per_task > verdict->fit.nodes * job.tasks_per_node)
			return false;
		/* Slurm would share a node's least CPUs among them, and lay them out unevenly. */
		if (verdict->fit.room.cpus_per_node / job.tasks_per_node >= job.cpus_per_task &&
		    verdict->fit.room.cpus_per_node % job.tasks_per_node)
			return false;
	}
	/* Its partitions may have different defaults. */
	for (size_t i = 0; i < job.partition_count && !job.cpus_per_gpu && !job.gives_cpus_per_task;
	     i++) {
		if (job.partitions[i]->default_cpus_per_gpu !=
		    (whole ? verdict->fit.partition->default_cpus_per_gpu : 0))
			return false;
	}
	return !whole || count_cpus_by_task(&job, verdict);
}

void gp_give_nics(const struct gp_request *request, bool whole, struct gp_verdict *verdict)
{
	const struct gp_pod_config *const keys = verdict->pod->config;
	const struct gp_fit *const fit = &verdict->fit;

	if (!keys->nic_gres || gp_request_mentions(request, keys->nic_gres))
		return;

	const uint64_t present = gp_hardware_count_named(fit->node, keys->nic_gres);
	const uint64_t nics = MIN(present, keys->nics_per_node ? keys->nics_per_node : UINT16_MAX);
	const uint64_t gpus = whole                    ? fit->node->gpus
			      : request->gpus_per_node ? request->gpus_per_node
						       : MAX(request->total_gpus / fit->nodes, 1);
	if (!nics)
		return;
	verdict->nics_due = (uint32_t)howmany(nics * gpus, fit->node->gpus);

	struct gp_verdict tried = *verdict;
	tried.changes.nics = verdict->nics_due;
	tried.notes |= gp_bit(GP_NOTE_NICS);
	if (restate(request, gpus, whole, &tried)) {
		const struct gp_request before = gp_request_after(request, verdict);
		const struct gp_request after = gp_request_after(request, &tried);

		if (gp_outlook(&after) >= verdict->outlook &&
		    gp_nodes_for(&after) >= MIN(gp_nodes_for(&before), after.max_nodes)) {
			*verdict = tried;
			return;
		}
	}
	verdict->notes |= gp_bit(GP_NOTE_NO_NICS);
}
