/*
 * A launcher's worker: it starts threads and a child at once, waits, and becomes the probe.
 * It waits a second, and then for as long as it has more than $WORKER_CPUS CPUs, if that is set.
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

static void wait_for_cpus(const char *most)
{
	sleep(1);
	for (int i = 0; most && i < TENTHS_AT_MOST; i++) {
		const cpu_set_t mask = mask_of(0);

		usleep(100000);
		if (CPU_COUNT(&mask) <= strtol(most, NULL, 10))
			return;
	}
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
	wait_for_cpus(getenv("WORKER_CPUS"));

	const cpu_set_t own = mask_of(0);
	mask = mask_of(child);
	bool agree = CPU_EQUAL(&mask, &own);
	kill(child, SIGKILL);
	for (int i = 0; i < THREADS; i++)
		agree &= pthread_getaffinity_np(threads[i], sizeof(mask), &mask) == 0 &&
			 CPU_EQUAL(&mask, &own);
	if (agree)
		execvp("probe", argv);
	(void)fputs("worker: its threads and child differ, or there is no probe\n", stderr);
	return EXIT_FAILURE;
}
