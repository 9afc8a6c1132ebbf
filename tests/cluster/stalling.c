/*
 * Preloaded into slurmctld, to stall or fail the calls of the plugin's own threads. The files
 * stall-names, fail-names, stall-nodes and fail-nodes in its working folder say which, for as long
 * as they exist. A call that stalls makes the file "stalled".
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static bool fails(const char *stall, const char *fail)
{
	char thread[16] = "";

	prctl(PR_GET_NAME, thread);
	if (strncmp(thread, "gpupod", strlen("gpupod")) != 0)
		return false;
	while (access(stall, F_OK) == 0) {
		close(open("stalled", O_CREAT | O_WRONLY, 0644));
		usleep(20000);
	}
	return access(fail, F_OK) == 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int getpwnam_r(const char *name, struct passwd *entry, char *strings, size_t size,
	       struct passwd **found)
{
	__typeof__(getpwnam_r) *const real = dlsym(RTLD_NEXT, "getpwnam_r");

	*found = NULL;
	return fails("stall-names", "fail-names") ? EIO : real(name, entry, strings, size, found);
}

int slurm_load_node(time_t since, void **reply, uint16_t flags)
{
	__typeof__(slurm_load_node) *const real = dlsym(RTLD_NEXT, "slurm_load_node");

	if (!fails("stall-nodes", "fail-nodes"))
		return real(since, reply, flags);
	errno = EIO;
	return -1;
}
