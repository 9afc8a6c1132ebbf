/* NCCL's paths from a step's GPUs, in words. */
#include <stdlib.h>

#include "common/health/nccl_paths.h"
#include "common/health/read/uverbs.h"
#include "common/launch/handles.h"

struct entry {
	struct gpupod_path path;
	struct gp_pci_name gpu;
	struct gp_text ports;
	struct gp_text reason;
};

struct gpupod_paths {
	unsigned count;
	struct entry entries[GP_MAX_GPUS];
};

static void describe_ports(const struct gp_ports *ports, const gp_port_set *set,
			   struct gp_text *text)
{
	for (unsigned i = 0; i < ports->count; i++) {
		if (!CPU_ISSET(i, set))
			continue;
		gp_text_separate(text, ",");
		gp_port_describe(&ports->items[i], text);
	}
}

static void describe_harms(const struct gp_nccl_job *job, unsigned gpu, struct gp_text *text)
{
	for (enum gp_nccl_variable i = 0; i < GP_NCCL_VARIABLE_COUNT; i++) {
		const struct gp_nccl_harm *const harm = &job->verdict.harms[i];

		if (harm->kind == GP_HARMLESS || !(harm->gpus & gp_bit(gpu)))
			continue;
		gp_text_separate(text, "; ");
		gp_text_add(text, "%s ", gp_nccl_variable_name(i));
		gp_nccl_harm_describe(&job->settings, i, harm, text);
	}
}

static void describe_reason(const struct gp_nccl_job *job, const struct gp_nccl_paths *paths,
			    unsigned gpu, struct gp_text *text)
{
	const struct gp_nccl_route *const route = &paths->routes[gpu];

	describe_harms(job, gpu, text);
	if (text->length > 0)
		return;
	if (CPU_COUNT(&job->input.closed) > 0 && route->kind != GPUPOD_GPUDIRECT)
		gp_text_put(text, "not every port's device in /dev/infiniband can be opened");
	else if (route->kind == GPUPOD_SOCKETS)
		gp_text_put(text, "no RDMA port is active");
	else if (route->kind == GPUPOD_NO_ROUTE)
		gp_text_put(text,
			    "no active RDMA port leads to another node; set NCCL_IB_DISABLE=1");
	else if (!paths->can_register)
		gp_text_put(text, "there is neither a peer-memory module nor DMA-BUF");
	else if (!job->input.file)
		gp_text_put(text, "assumed, as NCCL's topology file cannot be read");
	else if (route->kind == GPUPOD_HOST_MEMORY)
		gp_nccl_job_describe_distance(job, gpu, text);
	else
		gp_text_add(text, "the nearest port is at %s",
			    gp_nccl_distance_name(route->distance));
}

/* The checks leave these ports in, so that only rdma-access tells of them. */
static void find_closed_ports(const struct gp_node *node, const struct gp_facts *facts,
			      gp_port_set *closed)
{
	for (unsigned i = 0; i < node->ports.count; i++) {
		const enum gp_access access = gp_uverbs_access(node, facts, i);

		if (access != GP_ACCESS_UNKNOWN && access != GP_ACCESS_GRANTED)
			CPU_SET(i, closed);
	}
}

static bool make_entries(const struct gp_scope *scope, const struct gp_facts *facts,
			 struct gpupod_paths *result)
{
	struct gp_nccl_job job;
	struct gp_nccl_paths paths;
	bool good = true;

	gp_nccl_job_judge(scope, facts, &job);
	find_closed_ports(scope->node, facts, &job.input.closed);
	gp_nccl_find_paths(&job.input, &job.settings, &paths);
	gp_for_each_bit (gpu, scope->gpus) {
		struct entry *const entry = &result->entries[result->count++];

		entry->gpu = gp_pci_name(scope->node->machine.gpus[gpu].pci.address);
		describe_ports(&scope->node->ports, &paths.routes[gpu].ports, &entry->ports);
		describe_reason(&job, &paths, gpu, &entry->reason);
		entry->path = (struct gpupod_path){
			.gpu = entry->gpu.text,
			.route = paths.routes[gpu].kind,
			.ports = gp_text_string(&entry->ports),
			.reason = gp_text_string(&entry->reason),
		};
		good = good && !entry->ports.failed && !entry->reason.failed;
	}
	return good;
}

static bool read_facts(const struct gp_scope *scope, const struct gp_host *host,
		       struct gp_facts *facts, struct gpupod_error *error)
{
	static const struct gp_reading *const readings[] = {
		GP_NCCL_READINGS, &gp_uverbs_names_reading, &gp_uverbs_files_reading};

	for (size_t i = 0; i < GP_LENGTH(readings); i++) {
		if (!facts || !gp_facts_add(facts, readings[i], true))
			return gp_fail_memory(error);
	}
	return gp_facts_read(facts, scope, host, error);
}

struct gpupod_paths *gpupod_step_paths(const struct gpupod_step *step, struct gpupod_error *error)
{
	struct gpupod_paths *paths = gp_handle_new(sizeof(*paths), error);
	struct gp_facts *const facts = gp_facts_new(NULL);
	struct gp_scope scope = gp_step_scope(step);

	scope.multi_node = true;
	if (!paths || !read_facts(&scope, &step->host, facts, error) ||
	    !(make_entries(&scope, facts, paths) || gp_fail_memory(error))) {
		gpupod_paths_free(paths);
		paths = NULL;
	}
	gp_facts_free(facts);
	return paths;
}

const struct gpupod_path *gpupod_paths_get(const struct gpupod_paths *paths, size_t index)
{
	return index < paths->count ? &paths->entries[index].path : NULL;
}

void gpupod_paths_free(struct gpupod_paths *paths)
{
	for (unsigned i = 0; paths && i < paths->count; i++) {
		gp_text_free(&paths->entries[i].ports);
		gp_text_free(&paths->entries[i].reason);
	}
	free(paths);
}
