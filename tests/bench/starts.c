/*
 * A job's program, which prints seconds.
 *   starts many N   starts N short processes in turn, and prints how long that took.
 *   starts rest N   starts N workers in turn, each on an idle node, and prints how long after its
 *                   fork each had one CPU.
 *   starts rush N   does the same with no rest between them.
 */
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define LIMIT_S 5

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int await_mask(void)
{
	const double start = now();
	cpu_set_t mask;

	while (sched_getaffinity(0, sizeof(mask), &mask) == 0 && CPU_COUNT(&mask) > 1) {
		if (now() - start > LIMIT_S)
			return EXIT_FAILURE;
		usleep(100);
	}
	return EXIT_SUCCESS;
}

static bool run(char *const command[], char *const environment[])
{
	const pid_t child = fork();
	int status = 1;

	if (child == 0) {
		execve(command[0], command, environment);
		_exit(EXIT_FAILURE);
	}
	return waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char **argv)
{
	/* With so many, rank 0 gets one core. */
	static char *const worker[] = {"LOCAL_RANK=0", "LOCAL_WORLD_SIZE=112", NULL};

	if (argc < 3)
		return await_mask();

	const bool many = strcmp(argv[1], "many") == 0;
	const double first = now();
	for (long i = strtol(argv[2], NULL, 10); i > 0; i--) {
		if (strcmp(argv[1], "rest") == 0)
			usleep(100000);

		const double start = now();
		if (!run((char *[]){many ? "/bin/true" : argv[0], NULL}, many ? environ : worker))
			return EXIT_FAILURE;
		if (!many)
			printf("%f\n", now() - start);
	}
	if (many)
		printf("%f\n", now() - first);
	return EXIT_SUCCESS;
}
