/* Describing a step. */
#include <stdlib.h>
#include <strings.h>

#include "common/base/cpulist.h"
#include "common/health/health.h"
#include "common/launch/handles.h"
#include "common/os/cgroup.h"

struct gpupod_step *gpupod_step_new(const struct gpupod_node *node, struct gpupod_error *error)
{
	const struct gp_machine *const machine = &node->hardware->machine;
	struct gpupod_step *const step = gp_handle_new(sizeof(*step), error);

	if (!step)
		return NULL;
	step->config = node->config;
	step->variable_names = gpupod_node_variable_names(node);
	step->host = node->config->host;
	step->node = step->opened = node->hardware;
	step->gpus = step->visible.openable = gp_mask_below(machine->gpu_count);
	gp_machine_cpus(machine, gp_mask_below(machine->domain_count), &step->cpus);
	/* These are the launcher's to act on, so their variables are not read here. */
	for (enum gp_option_id id = 0; id < GP_OPTION_COUNT; id++)
		step->options.given[id] = gp_option_table[id].key ? NULL : "";
	if (gp_user_read(&step->user, NULL, step->node, NULL, NULL, error))
		return step;
	gpupod_step_free(step);
	return NULL;
}

void gpupod_step_set_count(struct gpupod_step *step, enum gpupod_count which, unsigned count)
{
	if ((unsigned)which < GP_LENGTH(step->counts))
		step->counts[which] = count;
}

bool gpupod_step_set_option(struct gpupod_step *step, const char *name, const char *value,
			    struct gpupod_error *error)
{
	for (enum gp_option_id id = 0; id < GP_OPTION_COUNT; id++) {
		if (gp_option_table[id].key && strcasecmp(gp_option_table[id].key, name) == 0)
			return gp_options_set(&step->options, id, value, error);
	}
	return gp_fail(error, "there is no option '%.64s'", name);
}

bool gpupod_step_set_cpus(struct gpupod_step *step, const char *cpus, struct gpupod_error *error)
{
	const struct gp_machine *const machine = &step->node->machine;
	cpu_set_t listed;
	cpu_set_t absent;

	if (!gp_cpulist_parse(cpus, &listed, error))
		return false;
	gp_machine_cpus(machine, gp_mask_below(machine->domain_count), &absent);
	CPU_AND(&absent, &absent, &listed);
	CPU_XOR(&absent, &absent, &listed);
	for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &absent))
			return gp_fail(error, "the node has no CPU %u", cpu);
	}
	step->cpus = listed;
	return true;
}

bool gpupod_step_set_gpus(struct gpupod_step *step, gpupod_gpus gpus, const gpupod_gpus task_gpus[],
			  unsigned count, struct gpupod_error *error)
{
	if (!gp_plan_has_gpus(&step->node->machine, gpus, error))
		return false;

	gp_mask *const copy = count ? calloc(count, sizeof(*copy)) : NULL;
	if (count && !copy)
		return gp_fail_memory(error);
	if (count)
		memcpy(copy, task_gpus, count * sizeof(*copy));
	free(step->task_gpus);
	step->task_gpus = copy;
	step->bound_tasks = count;
	step->gpus = gpus;
	return true;
}

static void find_nvlink_domains(struct gpupod_step *step)
{
	if (!step->knows_nvlink && !gp_nvlink_domains_take(step->facts, &step->nvlink))
		gp_nvlink_domains_ask(step->opened, &step->nvlink);
	step->knows_nvlink = true;
}

static bool read_for_checks(struct gpupod_step *step, struct gpupod_error *error)
{
	struct gp_scope scope = gp_step_scope(step);

	/* Only the tasks can tell which GPUs are the step's, so all are read. */
	scope.gpus = gp_mask_below(step->node->machine.gpu_count);
	gp_facts_free(step->facts);
	step->facts = gp_health_read(&scope, &step->config->host, error);
	return step->facts;
}

bool gpupod_step_prepare(struct gpupod_step *step, enum gpupod_checks checks,
			 struct gpupod_error *error)
{
	step->checks = checks;
	if (!step->user_files)
		step->user_files = gp_once_new(GP_USER_FILES_MAX_BYTES);
	if (!step->host.in_step)
		step->host.in_step = gp_task_stalls_new();
	if (!step->user_files || !step->host.in_step)
		return gp_fail_memory(error);

	const bool read = checks == GPUPOD_NO_CHECKS || step->node->source == GP_NODE_XML ||
			  read_for_checks(step, error);
	find_nvlink_domains(step);
	return read;
}

void gpupod_step_finish(const struct gpupod_step *step, uid_t user)
{
	struct gpupod_error ignored;
	struct gp_root root;

	if (step)
		gp_follower_stop(step->follower);
	if (!gp_root_open(&root, "/", &ignored))
		return;
	gp_cgroup_release_stuck(&root, GP_CHILD_NAME);
	if (step)
		gp_task_stalls_remember(step->host.in_step, &root, user);
	gp_root_close(&root);
}

static bool follow_users_topology(struct gpupod_step *step, struct gpupod_error *error)
{
	struct gp_node *const node = gp_handle_new(sizeof(*node), error);

	if (!node)
		return false;
	*node = *step->opened;
	step->users_node = node;
	if (!gp_pairing_replace(node, &step->user.topology, error))
		return false;
	gp_node_choose_rails(node);
	step->node = node;
	return true;
}

bool gpupod_step_set_user(struct gpupod_step *step, char *const environment[],
			  struct gpupod_error *error)
{
	gp_user_free(&step->user);
	free(step->users_node);
	step->users_node = NULL;
	step->node = step->opened;
	find_nvlink_domains(step);
	return gp_user_read(&step->user, environment, step->node, &step->host, step->user_files,
			    error) &&
	       (!step->user.topology.path || follow_users_topology(step, error));
}

gpupod_gpus gpupod_step_find_gpus(struct gpupod_step *step, struct gpupod_error *error)
{
	const char *const selection =
		gp_environment_get(step->user.environment, "CUDA_VISIBLE_DEVICES");

	if (!gp_visible_find(step->node, selection, &step->visible, error))
		step->visible.gpus = step->visible.count = 0;
	return step->gpus = step->visible.gpus;
}

void gpupod_step_free(struct gpupod_step *step)
{
	if (!step)
		return;
	gp_follower_free(step->follower);
	gp_baseline_free(step->watch.baseline);
	gp_task_notes_free(step->watch.notes);
	gp_task_stalls_free(step->host.in_step);
	gp_once_free(step->user_files);
	gp_facts_free(step->facts);
	gp_user_free(&step->user);
	gp_text_free(&step->warning);
	free(step->users_node);
	free(step->task_gpus);
	free(step->tasks);
	free(step);
}
