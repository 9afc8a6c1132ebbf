/*
 * A stand-in for libnvidia-ml.so.1. Macros choose how the GPU at FAULTY behaves, or all of them if
 * that is empty. It shares no declaration with gpupod, so that a wrong one shows.
 */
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
/* The driver's release. An older one lacks functions and fields, and 0 has the fewest. */
#ifndef DRIVER
#define DRIVER 580
#endif
#ifndef PERSISTENT
#define PERSISTENT 1
#endif
#ifndef START_MS
#define START_MS 0 /* that nvmlInit_v2() takes */
#endif
#ifndef OPEN_MS
#define OPEN_MS 0 /* that each GPU then takes */
#endif
/* The NVLink domain. A cluster of 0 has the zero UUID, and any other ends with that byte. */
#ifndef CLUSTER
#define CLUSTER 0
#endif
#ifndef CLIQUE
#define CLIQUE 0
#endif

/* The field in which each GPU counts an hour of slowdown, and the one at FAULTY SLOWED_MS more. */
#ifndef SLOWED_FIELD
#define SLOWED_FIELD 0
#endif
#ifndef SLOWED_MS
#define SLOWED_MS 0
#endif

#define LINKS 18
#define FABRIC_INFO_V2 (36U | 2U << 24)
#define FABRIC_INFO_V3 (40U | 3U << 24)
#define RECOVERY_ACTION 230

enum fault {
	NONE,
	/* Of the library. */
	NO_DRIVER,
	MISMATCH,
	NO_START,
	HANG,
	CRASH,
	/* Of opening a GPU. */
	LOST,
	FORBIDDEN,
	NOT_FOUND,
	NO_HANDLE,
	NEEDS_RESET,
	/* Of its answers. */
	LINK_DOWN,
	MIG,
	LOST_LATER,
	NEEDS_RESET_LATER,
	HANG_LATER,
	FABRIC_WAITING,
	FABRIC_FAILED,
	OTHER_CLIQUE,
	ROUTE_UNHEALTHY,
	SUMMARY_UNHEALTHY,
	RESET_ADVISED,
	REMAP_PENDING,
	REMAP_FAILED,
	ECC,
	ECC_UNREADABLE,
	OVERHEATED,
	SLOWED,
	CLOCK_CHANGE,
};

enum result {
	SUCCESS = 0,
	INVALID_ARGUMENT = 2,
	NOT_SUPPORTED = 3,
	NO_PERMISSION = 4,
	NO_SUCH_GPU = 6,
	DRIVER_NOT_LOADED = 9,
	GPU_IS_LOST = 15,
	RESET_REQUIRED = 16,
	LIBRARY_MISMATCH = 18,
	VERSION_MISMATCH = 25,
	UNKNOWN = 999,
};

struct fabric_info {
	unsigned char cluster[16];
	int status;
	unsigned clique;
	unsigned char state;
};

struct versioned_fabric_info {
	unsigned version;
	struct fabric_info info;
	unsigned health;
	unsigned char summary;
};

struct field {
	unsigned id;
	unsigned scope;
	long long times[2];
	int type;
	int result;
	unsigned value[2];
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
	usleep(START_MS * 1000);
	if (faulty == HANG)
		pause();
	if (faulty == CRASH)
		raise(SIGSEGV);
	if (faulty == MISMATCH)
		return LIBRARY_MISMATCH;
	if (faulty == NO_START)
		return UNKNOWN;
	return faulty == NO_DRIVER ? DRIVER_NOT_LOADED : SUCCESS;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, const enum fault **device)
{
	usleep(OPEN_MS * 1000);
	*device = strstr(address, FAULTY) ? &faulty : &healthy;
	switch (**device) {
	case LOST:
		return GPU_IS_LOST;
	case FORBIDDEN:
		return NO_PERMISSION;
	case NOT_FOUND:
		return NO_SUCH_GPU;
	case NO_HANDLE:
		return UNKNOWN;
	case NEEDS_RESET:
		return RESET_REQUIRED;
	default:
		return SUCCESS;
	}
}

#if DRIVER > 0
int nvmlShutdown(void)
{
	return SUCCESS;
}

const char *nvmlErrorString(int result)
{
	return result == DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Unknown Error";
}

int nvmlDeviceGetPersistenceMode(const enum fault *device, int *mode)
{
	(void)device;
	*mode = PERSISTENT;
	return SUCCESS;
}

int nvmlDeviceGetMigMode(const enum fault *device, unsigned *current, unsigned *pending)
{
	*current = *pending = *device == MIG;
	return SUCCESS;
}

int nvmlDeviceGetNvLinkState(const enum fault *device, unsigned link, int *active)
{
	if (*device == HANG_LATER)
		pause();
	*active =
		*device != MIG && *device != FABRIC_WAITING && !(*device == LINK_DOWN && link == 7);
	return link < LINKS ? SUCCESS : INVALID_ARGUMENT;
}

int nvmlDeviceGetGpuFabricInfo(const enum fault *device, struct fabric_info *info)
{
	memset(info->cluster, 0, sizeof(info->cluster));
	for (unsigned i = 0; CLUSTER && i < sizeof(info->cluster); i++)
		info->cluster[i] = i + 1 < sizeof(info->cluster) ? 0xe0 + i : CLUSTER;
	info->clique = CLIQUE + (*device == OTHER_CLIQUE);
	info->state = *device == FABRIC_WAITING ? 2 : 3;
	info->status = *device == FABRIC_FAILED ? UNKNOWN : SUCCESS;
	return SUCCESS;
}

int nvmlDeviceGetFieldValues(const enum fault *device, int count, struct field *fields)
{
	for (struct field *field = fields; field < fields + count; field++) {
		field->result =
			field->id == RECOVERY_ACTION && DRIVER >= 570 ? SUCCESS : NOT_SUPPORTED;
		field->type = 1;
		field->value[0] = *device == RESET_ADVISED;
		field->value[1] = ~0U; /* beyond the 32 bits of that type */
		if (field->id == SLOWED_FIELD) {
			const unsigned long long ns =
				(3600000 + 1ULL * SLOWED_MS * (device == &faulty)) * 1000000;

			field->result = SUCCESS;
			field->type = 3;
			memcpy(field->value, &ns, sizeof(ns));
		}
	}
	return SUCCESS;
}

/* Every GPU has rows that were remapped long ago. */
int nvmlDeviceGetRemappedRows(const enum fault *device, unsigned *corrected, unsigned *uncorrected,
			      unsigned *pending, unsigned *failed)
{
	*corrected = *uncorrected = 2;
	*pending = *device == REMAP_PENDING;
	*failed = *device == REMAP_FAILED;
	if (*device == NEEDS_RESET_LATER)
		return RESET_REQUIRED;
	return *device == MIG ? NOT_SUPPORTED : SUCCESS;
}

/* Every GPU has corrected errors, and uncorrected ones from before its last reset. */
int nvmlDeviceGetTotalEccErrors(const enum fault *device, int uncorrected, int aggregate,
				unsigned long long *count)
{
	*count = !uncorrected || aggregate || *device == ECC ? 3 : 0;
	if (*device == LOST_LATER)
		return GPU_IS_LOST;
	return *device == ECC_UNREADABLE ? UNKNOWN : SUCCESS;
}

/* Every GPU is idle, at its power cap, and held back by software for its temperature. */
int nvmlDeviceGetCurrentClocksThrottleReasons(const enum fault *device, unsigned long long *reasons)
{
	static unsigned calls;

	*reasons = 0x1 | 0x4 | 0x20;
	if (*device == OVERHEATED)
		*reasons |= 0x8 | 0x40;
	if (*device == SLOWED || (*device == CLOCK_CHANGE && calls++ == 0))
		*reasons |= 0x8;
	return SUCCESS;
}
#endif

#if DRIVER >= 550
int nvmlDeviceGetCurrentClocksEventReasons(const enum fault *device, unsigned long long *reasons)
{
	return nvmlDeviceGetCurrentClocksThrottleReasons(device, reasons);
}

int nvmlDeviceGetGpuFabricInfoV(const enum fault *device, struct versioned_fabric_info *info)
{
	if (info->version == FABRIC_INFO_V3 && DRIVER >= 580)
		info->summary = *device == ROUTE_UNHEALTHY || *device == SUMMARY_UNHEALTHY ? 2 : 1;
	else if (info->version != FABRIC_INFO_V2)
		return VERSION_MISMATCH;
	info->health = *device == ROUTE_UNHEALTHY ? 0x19a : 0x1aa;
	return nvmlDeviceGetGpuFabricInfo(device, &info->info);
}
#endif
