/*
 * Prints where the kernel has placed this process, which GPUs it may open, and its environment.
 * Each line is "probe ID KIND NAME=VALUE", where ID tells apart processes that share an output.
 * Given a file, it appends to that, since mpirun mixes its ranks' output.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	GPUS = 8,
	LONGEST_VARIABLE = 900 /* srun breaks lines at 1024 bytes */
};

static unsigned int id;

static void fact(const char *name, uint64_t value)
{
	printf("probe %u fact %s=%llu\n", id, name, (unsigned long long)value);
}

/* The guest has no GPU driver, so a device that the cgroup allows fails with ENXIO. */
static uint64_t allowed_minors(void)
{
	uint64_t minors = 0;

	for (int minor = 0; minor < GPUS; minor++) {
		char path[32];

		(void)snprintf(path, sizeof(path), "/dev/nvidia%d", minor);
		if (open(path, O_RDONLY | O_CLOEXEC) < 0 && errno == ENXIO)
			minors |= UINT64_C(1) << minor;
	}
	return minors;
}

int main(int argc, char **argv)
{
	uint64_t cpus = 0;
	uint64_t nodes = 0;
	int policy = 0;
	struct rlimit memlock;

	if ((argc > 1 && !freopen(argv[1], "a", stdout)) || getrandom(&id, sizeof(id), 0) < 0 ||
	    syscall(SYS_sched_getaffinity, 0, sizeof(cpus), &cpus) < 0 ||
	    syscall(SYS_get_mempolicy, &policy, &nodes, 8 * sizeof(nodes), NULL, 0) < 0 ||
	    getrlimit(RLIMIT_MEMLOCK, &memlock) < 0) {
		perror("probe");
		return EXIT_FAILURE;
	}

	static char output[1 << 16]; /* one write, so that processes do not mix their lines */

	(void)setvbuf(stdout, output, _IOFBF, sizeof(output));
	fact("cpus", cpus);
	fact("policy", (uint64_t)policy);
	fact("nodes", nodes);
	fact("minors", allowed_minors());
	fact("memlock", memlock.rlim_cur);
	for (char **variable = environ; *variable; variable++) {
		if (strlen(*variable) <= LONGEST_VARIABLE && !strchr(*variable, '\n'))
			printf("probe %u env %s\n", id, *variable);
	}
	return EXIT_SUCCESS;
}
