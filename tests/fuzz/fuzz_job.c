/* Job descriptions, with their GRES strings, constraints and host lists: see tests/unit/jobs.h. */
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/jobs.h"

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
	(void)count;
	(void)arguments;
	start_plugin(POD_CONF
		     "partial_nodes = complete\nnic_gres = nic\nnics_per_node = 8\n" HOPPER_CONF
		     "unconstrained = reject\n");
	return atexit(stop_plugin);
}

/* Slurm 22.05 itself leaks a few bytes on a list such as "a[]". */
const char *__lsan_default_suppressions(void)
{
	return "leak:slurm_hostlist_create";
}

/* Slurm's own expansion of a host list with several long ranges takes seconds. */
static bool has_vast_host_list(const char *job)
{
	unsigned digits = 0;

	if (!strstr(job, "_nodes=") || !strchr(job, '['))
		return false;
	for (const char *at = strchr(job, '[') + 1; *at; at++)
		digits += at[-1] == '-' ? (unsigned)strspn(at, "0123456789") : 0;
	return digits > 4;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *const job = strndup((const char *)data, size);

	if (!has_vast_host_list(job)) {
		const struct outcome outcome = submit(job);

		/* For a retry, Slurm's commands have words of their own. */
		assert(outcome.result == SLURM_SUCCESS || outcome.result == EAGAIN ||
		       outcome.message[0]);
		/* Nothing that a user wrote starts a line of its own. */
		for (const char *end = outcome.message; (end = strchr(end, '\n')); end++)
			assert(strncmp(end + 1, "gpupod: ", strnlen(end + 1, 8)) == 0);
		assert(!strchr(last_logged(), '\n'));
		update(job);
	}
	free(job);
	return 0;
}
