/* A stand-in for libnvidia-ml.so.1. Macros choose how the GPU at FAULTY behaves. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifndef LOG
#define LOG "/dev/null" /* gets a line for each start, with the last of its cgroups */
#endif
#ifndef FAULTY
#define FAULTY ""
#endif
#ifndef FAULT
#define FAULT NONE
#endif

#define LINKS 18
#define FABRIC_INFO_V2 (36U | 2U << 24)

enum fault {
	NONE,
	LINK_DOWN,
	LOST,
	FORBIDDEN,
	MIG,
	FABRIC_WAITING,
	FABRIC_FAILED,
	NO_DRIVER,
	HANG,
	CRASH,
};

enum result {
	SUCCESS = 0,
	INVALID_ARGUMENT = 2,
	NO_PERMISSION = 4,
	DRIVER_NOT_LOADED = 9,
	GPU_IS_LOST = 15,
	VERSION_MISMATCH = 25,
	UNKNOWN = 999,
};

struct fabric_info {
	unsigned version;
	unsigned char cluster[16];
	int status;
	unsigned clique;
	unsigned char state;
	unsigned health;
};

/* A handle points to one of these. */
static const enum fault healthy = NONE;
static const enum fault faulty = FAULT;

int nvmlInit_v2(void)
{
	FILE *const log = fopen(LOG, "a");
	FILE *const groups = fopen("/proc/self/cgroup", "r");
	char line[512] = "\n";

	while (groups && fgets(line, sizeof(line), groups))
		;
	if (groups)
		fclose(groups);
	if (log) {
		fputs(line, log);
		fclose(log);
	}
	if (faulty == HANG)
		pause();
	if (faulty == CRASH)
		raise(SIGSEGV);
	return faulty == NO_DRIVER ? DRIVER_NOT_LOADED : SUCCESS;
}

int nvmlShutdown(void)
{
	return SUCCESS;
}

const char *nvmlErrorString(int result)
{
	return result == DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Unknown Error";
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, const enum fault **device)
{
	*device = strcmp(address, FAULTY) == 0 ? &faulty : &healthy;
	if (**device == LOST)
		return GPU_IS_LOST;
	return **device == FORBIDDEN ? NO_PERMISSION : SUCCESS;
}

int nvmlDeviceGetMigMode(const enum fault *device, unsigned *current, unsigned *pending)
{
	*current = *pending = *device == MIG;
	return SUCCESS;
}

int nvmlDeviceGetNvLinkState(const enum fault *device, unsigned link, int *active)
{
	*active = *device != MIG && !(*device == LINK_DOWN && link == 7);
	return link < LINKS ? SUCCESS : INVALID_ARGUMENT;
}

int nvmlDeviceGetGpuFabricInfoV(const enum fault *device, struct fabric_info *info)
{
	info->state = *device == FABRIC_WAITING ? 2 : 3;
	info->status = *device == FABRIC_FAILED ? UNKNOWN : SUCCESS;
	return info->version == FABRIC_INFO_V2 ? SUCCESS : VERSION_MISMATCH;
}
