/* The rules of docs/placement.md, on generated machines and steps. */
#include "tests/unit/support.h"

#include <limits.h>
#include <sys/param.h>

#include "common/plan/plan.h"
#include "tests/unit/builder.h"

#define MOST_TASKS 40

static struct gp_machine machine;
static struct gp_step step;
static struct gp_task tasks[MOST_TASKS];
static gp_mask bound_gpus[MOST_TASKS];
static unsigned threads; /* that the step holds of each of its cores */
static unsigned number;  /* of the case, which is also its seed */

#define require(condition)                                                                         \
	do {                                                                                       \
		if (!(condition))                                                                  \
			fail_msg("case %u: %s", number, #condition);                               \
	} while (0)

enum reach {
	LOCAL,
	SOCKET,
	REMOTE,
};

static unsigned from_1_to(uint64_t *seed, unsigned most)
{
	return 1 + random_below(seed, most);
}

static void generate(struct shape largest, unsigned most_tasks)
{
	uint64_t seed = number;
	const struct shape shape = {
		from_1_to(&seed, largest.sockets),
		from_1_to(&seed, largest.domains_per_socket),
		from_1_to(&seed, largest.cores_per_domain),
		from_1_to(&seed, largest.threads),
	};
	const unsigned held_in_ten = from_1_to(&seed, 14);
	struct gpupod_error error;

	build_machine(&machine, shape);
	for (unsigned i = from_1_to(&seed, 8); i > 0; i--)
		build_gpu(&machine, random_below(&seed, machine.domain_count), 0);
	threads = from_1_to(&seed, shape.threads);
	step = (struct gp_step){
		.task_count = from_1_to(&seed, random_below(&seed, 2) ? most_tasks : 5),
		.gpus = from_1_to(&seed, gp_mask_below(machine.gpu_count)),
		.cpus_per_task = random_below(&seed, 2) * from_1_to(&seed, 4),
		.bind = random_below(&seed, 4) ? GP_BIND_SOCKET : GP_BIND_LOCAL,
		.map = random_below(&seed, 2),
		.task_gpus = random_below(&seed, 4) ? NULL : bound_gpus,
	};
	for (unsigned i = 0; i < step.task_count; i++)
		bound_gpus[i] = gp_bit(
			gp_mask_nth(step.gpus, random_below(&seed, gp_mask_count(step.gpus))));
	for (unsigned i = 0; i < machine.core_count; i++) {
		const bool held = random_below(&seed, 10) < held_in_ten ||
				  (i + 1 == machine.core_count && CPU_COUNT(&step.cpus) == 0);

		for (unsigned j = 0; held && j < threads; j++)
			CPU_SET(machine.cores[i].cpus[j], &step.cpus);
	}
	require(gp_plan(&machine, &step, tasks, &error));
}

/* A core's first CPU has the core's own number. */
static bool held(unsigned core)
{
	return CPU_ISSET(core, &step.cpus);
}

static bool owns(unsigned task, unsigned core)
{
	return CPU_ISSET(core, &tasks[task].cpus);
}

static unsigned step_cores(void)
{
	return CPU_COUNT(&step.cpus) / threads;
}

static unsigned needed_cores(void)
{
	return MIN(howmany(MAX(step.cpus_per_task, 1), threads), step_cores());
}

static enum reach reach(unsigned task, unsigned core)
{
	enum reach best = REMOTE;

	gp_for_each_bit (gpu, tasks[task].gpus) {
		const unsigned home = gp_mask_first(machine.gpus[gpu].pci.domains);
		const unsigned domain = machine.cores[core].domain;

		if (machine.domains[home].socket == machine.domains[domain].socket)
			best = MIN(best, home == domain ? LOCAL : SOCKET);
	}
	return best;
}

static unsigned count_cores(unsigned task, enum reach farthest, const cpu_set_t *among)
{
	unsigned count = 0;

	for (unsigned core = 0; core < machine.core_count; core++)
		count += CPU_ISSET(core, among) && reach(task, core) <= farthest;
	return count;
}

static void check_task(unsigned task)
{
	const cpu_set_t *const cpus = &tasks[task].cpus;
	const unsigned cores = count_cores(task, REMOTE, cpus);
	cpu_set_t inside;

	CPU_AND(&inside, cpus, &step.cpus);
	require(CPU_EQUAL(&inside, cpus));
	require((unsigned)CPU_COUNT(cpus) == cores * threads && cores == tasks[task].core_count);
	require(cores >= needed_cores());
	if (step.task_count == 1)
		require(CPU_EQUAL(cpus, &step.cpus));
	else if (count_cores(task, SOCKET, cpus) < cores)
		require(cores == needed_cores() || count_cores(task, SOCKET, &step.cpus) == 0);
	for (unsigned other = 0; other < task; other++) {
		const int difference = (int)count_cores(task, LOCAL, cpus) -
				       (int)count_cores(other, LOCAL, &tasks[other].cpus);

		if (tasks[other].gpus == tasks[task].gpus &&
		    needed_cores() * step.task_count <= step_cores())
			require(difference >= -1 && difference <= 1);
	}
}

static void check_core(unsigned core)
{
	const unsigned demand = needed_cores() * step.task_count;
	enum reach nearest = REMOTE;
	unsigned owners = 0;

	for (unsigned task = 0; task < step.task_count; task++) {
		owners += owns(task, core);
		nearest = MIN(nearest, reach(task, core));
	}
	if (demand <= step_cores())
		require(owners <= 1);
	if (needed_cores() == 1)
		require(owners <= howmany(demand, step_cores()));
	if (held(core) && nearest <= (step.bind == GP_BIND_SOCKET ? SOCKET : LOCAL))
		require(owners > 0);
}

static void check_gpus(void)
{
	const unsigned count = gp_mask_count(step.gpus);
	gp_mask used = 0;

	for (unsigned i = 0; i < step.task_count; i++) {
		const gp_mask own = tasks[i].gpus;

		if (step.task_gpus)
			require(own == step.task_gpus[i]);
		else if (step.task_count < count)
			require(!(own & used) && gp_mask_count(own) - count / step.task_count <= 1);
		else if (step.map == GP_MAP_CYCLIC)
			require(own == gp_bit(gp_mask_nth(step.gpus, i % count)));
		else
			require(gp_mask_count(own) == 1 && (i == 0 || own >= tasks[i - 1].gpus));
		if (gp_mask_count(own) == 1)
			require(tasks[i].memory == machine.gpus[gp_mask_first(own)].pci.domains);
		used |= own;
	}
	require(step.task_gpus || used == step.gpus);
}

static void generated_plans_keep_the_rules(void **state)
{
	(void)state;
	for (number = 0; number < 10000; number++) {
		generate((struct shape){3, 4, 6, 2}, MOST_TASKS);
		check_gpus();
		for (unsigned task = 0; task < step.task_count; task++)
			check_task(task);
		for (unsigned core = 0; core < machine.core_count; core++)
			check_core(core);
	}
}

/* One more local core outweighs any number on the socket. */
static unsigned worth(enum reach reach)
{
	return reach == LOCAL ? 100 : reach == SOCKET;
}

/*
 * The best total worth of any way to give each task the cores that it still needs,
 * from `core` on.
 */
/* NOLINTNEXTLINE(misc-no-recursion): it is as deep as the machine has cores. */
static int search(unsigned core, unsigned needs[], unsigned total)
{
	if (total == 0)
		return 0;
	if (machine.core_count - core < total)
		return INT_MIN;

	int best = search(core + 1, needs, total);
	for (unsigned task = 0; held(core) && task < step.task_count; task++) {
		if (needs[task] == 0)
			continue;
		needs[task]--;

		const int rest = search(core + 1, needs, total - 1);
		needs[task]++;
		if (rest >= 0)
			best = MAX(best, rest + (int)worth(reach(task, core)));
	}
	return best;
}

static void no_plan_gives_the_tasks_nearer_cores(void **state)
{
	unsigned searched = 0;

	(void)state;
	for (number = 0; number < 6000; number++) {
		unsigned needs[MOST_TASKS];
		unsigned planned = 0;

		generate((struct shape){2, 2, 2, 2}, 5);
		if (needed_cores() * step.task_count > step_cores())
			continue;
		for (unsigned task = 0; task < step.task_count; task++) {
			const cpu_set_t *const cpus = &tasks[task].cpus;
			const unsigned local = MIN(count_cores(task, LOCAL, cpus), needed_cores());
			const unsigned near = MIN(count_cores(task, SOCKET, cpus), needed_cores());

			planned += local * worth(LOCAL) + (near - local) * worth(SOCKET);
			needs[task] = needed_cores();
		}
		require((int)planned == search(0, needs, needed_cores() * step.task_count));
		searched++;
	}
	assert_true(searched > 2000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(generated_plans_keep_the_rules),
		cmocka_unit_test(no_plan_gives_the_tasks_nearer_cores),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
