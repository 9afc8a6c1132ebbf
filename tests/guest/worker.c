/*
 * A launcher's worker: it starts threads and a child at once, waits, and becomes the probe.
 * It waits a second, and then until it has one of the numbers of CPUs in $WORKER_CPUS, if set.
 * With $WORKER_BINDS it first binds itself to that CPU. It fails if its threads or child differ.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	THREADS = 2,
	TENTHS_AT_MOST = 300,
};

static void *idle(void *unused)
{
	pause();
	return unused;
}

static cpu_set_t mask_of(pid_t process)
{
	cpu_set_t mask;

	CPU_ZERO(&mask);
	sched_getaffinity(process, sizeof(mask), &mask);
	return mask;
}

static bool has_awaited_cpus(void)
{
	const cpu_set_t own = mask_of(0);
	char *counts = getenv("WORKER_CPUS");

	while (counts && strtol(counts, &counts, 10) != CPU_COUNT(&own)) {
		if (*counts++ != ',')
			return false;
	}
	return true;
}

static bool all_have_one_mask(pid_t child, const pthread_t threads[THREADS])
{
	const cpu_set_t own = mask_of(0);
	cpu_set_t mask = mask_of(child);
	bool agree = CPU_EQUAL(&mask, &own);

	for (int i = 0; i < THREADS; i++)
		agree &= pthread_getaffinity_np(threads[i], sizeof(mask), &mask) == 0 &&
			 CPU_EQUAL(&mask, &own);
	return agree;
}

int main(int argc, char **argv)
{
	const char *const cpu = getenv("WORKER_BINDS");
	pthread_t threads[THREADS];
	cpu_set_t mask;

	(void)argc;
	if (cpu) {
		CPU_ZERO(&mask);
		CPU_SET(strtoul(cpu, NULL, 10), &mask);
		sched_setaffinity(0, sizeof(mask), &mask);
	}

	const pid_t child = fork();
	if (child == 0)
		return idle(NULL) != NULL;
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, idle, NULL);
	sleep(1);
	for (int i = 0;
	     i < TENTHS_AT_MOST && !(has_awaited_cpus() && all_have_one_mask(child, threads)); i++)
		usleep(100000);

	const bool agree = all_have_one_mask(child, threads);
	kill(child, SIGKILL);
	if (agree)
		execvp("probe", argv);
	(void)fputs("worker: its threads and child differ, or there is no probe\n", stderr);
	return EXIT_FAILURE;
}
