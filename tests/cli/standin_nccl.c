/*
 * Preloaded into gpupod-allreduce, this stands in for GPUs and for what NCCL does on them. Ranks
 * exchange their data through files in the working directory. Its variables:
 *
 *     STANDIN_GPUS   how many GPUs there are
 *     STANDIN_VIA    the end of each connection's log line, such as NET/IB/0/GDRDMA
 *     STANDIN_FAULT  hang, crash, wrong-sum or no-fabric
 *
 * Its clock advances a millisecond with each all-reduce, and at no other time.
 */
#include <cuda_runtime_api.h>
#include <nccl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

struct ncclComm {
	int rank;
	const float *input;
	float *output;
};

static struct ncclComm communicators[8];
static int device;
static int rank_count;
static size_t length;
static ncclUniqueId job_id;
static long milliseconds;

static bool has_fault(const char *name)
{
	const char *const fault = getenv("STANDIN_FAULT");

	return fault && strcmp(fault, name) == 0;
}

static const char *file_of(int rank)
{
	static char name[160];

	snprintf(name, sizeof(name), "%s.%d", job_id.internal, rank);
	return name;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
	*now = (struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000};
	return 0;
}

cudaError_t cudaDriverGetVersion(int *version)
{
	*version = CUDART_VERSION;
	return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
	*count = (int)strtol(getenv("STANDIN_GPUS"), NULL, 10);
	return has_fault("no-fabric") ? cudaErrorSystemNotReady : cudaSuccess;
}

cudaError_t cudaSetDevice(int number)
{
	device = number;
	return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *stream)
{
	*stream = NULL;
	return cudaSuccess;
}

cudaError_t cudaMalloc(void **memory, size_t size)
{
	*memory = malloc(size);
	return *memory ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaMemcpy(void *target, const void *source, size_t size, enum cudaMemcpyKind kind)
{
	memcpy(target, source, size);
	return cudaSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
	snprintf(id->internal, sizeof(id->internal), "id%d", getpid());
	return ncclSuccess;
}

ncclResult_t ncclGroupStart(void)
{
	return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void)
{
	return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *communicator, int ranks, ncclUniqueId id, int rank)
{
	FILE *const log = fopen(getenv("NCCL_DEBUG_FILE"), "a");

	fprintf(log, "pod:1:1 [%d] NCCL INFO Channel 00/0 : %d[0] -> %d[0] [send] via %s\n", device,
		rank, (rank + 1) % ranks, getenv("STANDIN_VIA"));
	fclose(log);
	puts("NCCL version: on standard output, as the real one is");
	fflush(stdout);
	job_id = id;
	rank_count = ranks;
	*communicator = &communicators[device];
	communicators[device].rank = rank;
	return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *input, void *output, size_t count, ncclDataType_t type,
			   ncclRedOp_t operation, ncclComm_t communicator, cudaStream_t stream)
{
	milliseconds += communicator == communicators;
	if (communicator->input)
		return ncclSuccess;

	char draft[32];
	snprintf(draft, sizeof(draft), "draft%d", getpid());

	FILE *const file = fopen(draft, "w");
	fwrite(input, sizeof(float), count, file);
	fclose(file);
	rename(draft, file_of(communicator->rank));
	communicator->input = input;
	communicator->output = output;
	length = count;
	return ncclSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
	float *const sums = communicators[device].output;

	if (has_fault("hang"))
		pause();
	if (has_fault("crash"))
		raise(SIGABRT);
	memset(sums, 0, length * sizeof(float));
	for (int rank = 0; rank < rank_count; rank++) {
		FILE *file;
		float value;

		while (!(file = fopen(file_of(rank), "r")))
			usleep(10000);
		for (size_t i = 0; i < length && fread(&value, sizeof(value), 1, file); i++)
			sums[i] += value;
		fclose(file);
	}
	if (has_fault("wrong-sum"))
		sums[length - 1]++;
	return cudaSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
