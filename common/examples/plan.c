/*
 * Usage: plan TOPOLOGY NTASKS
 * Prints each task's GPUs and CPUs, for a step that holds the whole of a captured node.
 *
 *     cc plan.c $(pkg-config --cflags --libs gpupod) -o plan
 */
#include <gpupod.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static bool print_tasks(struct gpupod_step *step, unsigned count, struct gpupod_error *error)
{
	gpupod_step_set_count(step, GPUPOD_TASKS, count);
	if (!gpupod_step_plan(step, error))
		return false;
	for (unsigned rank = 0; rank < count; rank++) {
		struct gpupod_task *const task = gpupod_task_new(step, rank, error);

		if (!task)
			return false;
		printf("task %u gpus %s cpus %s\n", rank, gpupod_task_get(task, GPUPOD_GPUS),
		       gpupod_task_get(task, GPUPOD_CPUS));
		gpupod_task_free(task);
	}
	return true;
}

int main(int argc, char *argv[])
{
	char *end = NULL;
	const long count = argc == 3 ? strtol(argv[2], &end, 10) : 0;

	if (count < 1 || count > INT_MAX || *end || !*argv[1]) {
		fputs("Usage: plan TOPOLOGY NTASKS\n", stderr);
		return 2;
	}

	struct gpupod_error error;
	struct gpupod_config *const config = gpupod_config_load(NULL, NULL, 0, &error);
	const bool configured = config && gpupod_config_set(config, "topology", argv[1], &error);
	struct gpupod_node *const node = configured ? gpupod_node_open(config, &error) : NULL;
	struct gpupod_step *const step = node ? gpupod_step_new(node, &error) : NULL;
	const bool printed = step && print_tasks(step, (unsigned)count, &error);

	if (!printed)
		fprintf(stderr, "plan: %s\n", error.message);
	gpupod_step_free(step);
	gpupod_node_close(node);
	gpupod_config_free(config);
	return printed ? EXIT_SUCCESS : 2;
}
