/*
 * Does one kind of work for a step, and prints the seconds that it took.
 *
 *   step_work plugin LIBRARY     gpupod_step.so's two hooks that start 8 tasks on the whole node
 *   step_work prepare LIBRARY    only the first, which runs before the tasks are forked
 *   step_work watched LIBRARY    also the hooks at the step's end
 *   step_work unwatched LIBRARY  the same, but the step is not watched
 *   step_work hwloc              one full hwloc discovery
 *   step_work plan FILE          gp_plan() and the rails for 8 tasks, as the mean of many
 *
 * It stands in for slurmstepd, by defining the few functions that the hooks call.
 */
#include <dlfcn.h>
#include <hwloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/plan/plan.h"
#include "common/topology/discover.h"
#include "common/topology/rails.h"
#include "spank/step.h"

#define TASKS 8
#define PLANS 2000

/* The step's own time, which is not counted. */
#define SHORT_STEP_US 20000

static int rank;
static void *library;
static bool may_watch = true;

/* This takes the place of the library's. */
bool gpupod_step_watch(struct gpupod_step *step, struct gpupod_error *error)
{
	__typeof__(gpupod_step_watch) *const watch = dlsym(library, "gpupod_step_watch");

	return may_watch && watch(step, error);
}

void slurm_info(const char *format, ...)
{
	(void)format;
}

spank_err_t spank_get_item(spank_t spank, spank_item_t item, ...)
{
	static char cores[] = "0-111";
	spank_err_t result = ESPANK_SUCCESS;
	va_list arguments;

	(void)spank;
	va_start(arguments, item);

	void *const answer = va_arg(arguments, void *);
	if (item == S_JOB_ENV)
		*(char ***)answer = environ;
	else if (item == S_TASK_ID)
		*(int *)answer = rank;
	else if (item == S_JOB_LOCAL_TASK_COUNT)
		*(uint32_t *)answer = TASKS;
	else if (item == S_JOB_NNODES)
		*(uint32_t *)answer = 2;
	else if (item == S_JOB_NCPUS)
		*(uint16_t *)answer = 224;
	else if (item == S_JOB_UID)
		*(uid_t *)answer = getuid();
	else if (item == S_STEP_ALLOC_CORES || item == S_JOB_ALLOC_CORES)
		*(char **)answer = cores;
	else
		result = ESPANK_NOT_AVAIL;
	va_end(arguments);
	return result;
}

spank_err_t spank_setenv(spank_t spank, const char *var, const char *val, int overwrite)
{
	(void)spank;
	return setenv(var, val, overwrite) == 0 ? ESPANK_SUCCESS : ESPANK_ERROR;
}

spank_err_t spank_unsetenv(spank_t spank, const char *var)
{
	(void)spank;
	return unsetenv(var) == 0 ? ESPANK_SUCCESS : ESPANK_ERROR;
}

spank_err_t spank_option_getopt(spank_t spank, struct spank_option *opt, char **optarg)
{
	(void)spank;
	(void)opt;
	(void)optarg;
	return ESPANK_ERROR;
}

/* The machine may lack the replayed node's CPUs, and the refusals are not what is measured. */
void slurm_spank_log(const char *format, ...)
{
	(void)format;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* As in slurmstepd, a task is a fresh fork, which must fault its pages in. Forking is not timed. */
static bool time_task(const struct gp_step_hooks *hooks, double *seconds)
{
	const pid_t task = fork();
	int status = -1;

	if (task == 0) {
		const double start = now();

		hooks->start_task(NULL);
		*seconds += now() - start;
		_exit(getenv("GPUPOD_NICS") && *getenv("GPUPOD_NICS") ? EXIT_SUCCESS
								      : EXIT_FAILURE);
	}
	return task > 0 && waitpid(task, &status, 0) == task && status == 0;
}

static bool time_plugin(const char *path, int tasks, double *seconds)
{
	library = dlopen(path, RTLD_LAZY);

	const struct gp_step_hooks *const hooks = library ? dlsym(library, GP_STEP_HOOKS) : NULL;
	const double start = now();
	bool good = hooks != NULL;

	if (good)
		hooks->prepare(NULL, &(struct gp_step_request){0});
	*seconds = now() - start;
	for (rank = 0; good && rank < tasks; rank++)
		good = time_task(hooks, seconds);
	return good;
}

static bool time_step(const char *path, bool watches, double *seconds)
{
	may_watch = watches;
	if (!time_plugin(path, TASKS, seconds))
		return false;
	usleep(SHORT_STEP_US);

	const struct gp_step_hooks *const hooks = dlsym(library, GP_STEP_HOOKS);
	const double start = now();

	for (rank = 0; rank < TASKS; rank++)
		hooks->end_task(NULL);
	hooks->finish(NULL);
	*seconds += now() - start;
	return true;
}

static bool time_hwloc(double *seconds)
{
	const double start = now();
	hwloc_topology_t topology;
	const bool good =
		hwloc_topology_init(&topology) == 0 &&
		hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) == 0 &&
		hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT) ==
			0 &&
		hwloc_topology_load(topology) == 0;

	*seconds = now() - start;
	return good;
}

static bool time_plan(const char *path, double *seconds)
{
	static struct gp_machine machine;
	static struct gp_ports ports;
	const struct gp_rail_rules rules = {.link_layer = GP_LINK_UNKNOWN,
					    .farthest = GP_NEAR_ANYWHERE};
	struct gp_task tasks[TASKS];
	struct gpupod_error error;
	bool good = gp_discover_xml(NULL, path, &machine, &ports, &error);
	struct gp_step step = {.task_count = TASKS, .gpus = gp_mask_below(machine.gpu_count)};

	gp_machine_cpus(&machine, gp_mask_below(machine.domain_count), &step.cpus);

	const double start = now();
	for (unsigned i = 0; good && i < PLANS; i++) {
		gp_rails_choose(&machine, &rules, &ports);
		gp_rails_share(&machine, &ports);
		good = gp_plan(&machine, &step, tasks, &error);
	}
	*seconds = (now() - start) / PLANS;
	return good;
}

int main(int argc, char *argv[])
{
	double *const seconds = mmap(NULL, sizeof(*seconds), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	bool good = false;

	if (seconds == MAP_FAILED)
		return EXIT_FAILURE;
	if (argc == 3 && strcmp(argv[1], "plugin") == 0)
		good = time_plugin(argv[2], TASKS, seconds);
	else if (argc == 3 && strcmp(argv[1], "prepare") == 0)
		good = time_plugin(argv[2], 0, seconds);
	else if (argc == 3 && strcmp(argv[1], "watched") == 0)
		good = time_step(argv[2], true, seconds);
	else if (argc == 3 && strcmp(argv[1], "unwatched") == 0)
		good = time_step(argv[2], false, seconds);
	else if (argc == 3 && strcmp(argv[1], "plan") == 0)
		good = time_plan(argv[2], seconds);
	else if (argc == 2 && strcmp(argv[1], "hwloc") == 0)
		good = time_hwloc(seconds);
	printf("%.9f\n", *seconds);
	return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
