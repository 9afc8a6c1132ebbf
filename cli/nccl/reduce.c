#include "cli/nccl/reduce.h"

#include <cuda_runtime_api.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/verify/wire.h"

#define WARM_UP_ROUNDS 5
#define TIMED_ROUNDS 20

_Static_assert(sizeof(ncclUniqueId) == sizeof(struct gp_nccl_id), "NCCL's id has another size");

struct gpu {
	ncclComm_t communicator;
	cudaStream_t stream;
	void *input;
	void *output;
};

struct reduction {
	const struct gp_nccl_job *job;
	struct gpu *gpus;
	unsigned gpu_count;
	size_t length;
	float *values; /* in host memory, on their way to or from a GPU */
	struct gpupod_error *error;
};

/* Each makes a call, and names it in the error if it fails. */
#define CUDA(error, call, ...) cuda_succeeded(call(__VA_ARGS__), #call, error)
#define NCCL(error, call, ...) nccl_succeeded(call(__VA_ARGS__), #call, error)

static bool cuda_succeeded(cudaError_t result, const char *call, struct gpupod_error *error)
{
	return result == cudaSuccess || gp_fail(error, "%s: %s", call, cudaGetErrorString(result));
}

static bool nccl_succeeded(ncclResult_t result, const char *call, struct gpupod_error *error)
{
	if (result == ncclSuccess)
		return true;

	const char *const warning = ncclGetLastError(NULL);
	return gp_fail(error, "%s: %s", call, *warning ? warning : ncclGetErrorString(result));
}

bool gp_reduce_prepare(struct gp_nccl_state *state, struct gpupod_error *error)
{
	int version;
	int driver = 0;
	int count = 0;

	if (!NCCL(error, ncclGetVersion, &version))
		return false;
	snprintf(state->version, sizeof(state->version), "%d.%d.%d", version / 10000,
		 version / 100 % 100, version % 100);

	const cudaError_t result = cudaGetDeviceCount(&count);
	cudaDriverGetVersion(&driver);
	state->gpu_count = result == cudaSuccess ? (uint32_t)count : 0;
	return result == cudaErrorNoDevice || driver == 0 ||
	       cuda_succeeded(result, "cudaGetDeviceCount", error);
}

bool gp_reduce_make_id(struct gp_nccl_id *id, struct gpupod_error *error)
{
	ncclUniqueId made;

	if (!NCCL(error, ncclGetUniqueId, &made))
		return false;
	memcpy(id, &made, sizeof(*id));
	return true;
}

/* A rank's values are its weight times a factor for each place. Floats hold the sums exactly. */
static unsigned weight_of(unsigned rank)
{
	return rank % 7 + 1;
}

static float value_at(size_t index, unsigned weight)
{
	return (float)(weight * (index % 13 + 1));
}

static bool load(struct reduction *reduction, unsigned index)
{
	struct gpupod_error *const error = reduction->error;
	struct gpu *const gpu = &reduction->gpus[index];
	const size_t bytes = reduction->length * sizeof(float);
	const unsigned weight = weight_of(reduction->job->first_rank + index);

	for (size_t i = 0; i < reduction->length; i++)
		reduction->values[i] = value_at(i, weight);
	return CUDA(error, cudaSetDevice, (int)index) &&
	       CUDA(error, cudaStreamCreate, &gpu->stream) &&
	       CUDA(error, cudaMalloc, &gpu->input, bytes) &&
	       CUDA(error, cudaMalloc, &gpu->output, bytes) &&
	       CUDA(error, cudaMemcpy, gpu->input, reduction->values, bytes,
		    cudaMemcpyHostToDevice);
}

static bool enrol(struct reduction *reduction, unsigned index)
{
	const struct gp_nccl_job *const job = reduction->job;
	ncclUniqueId id;

	memcpy(&id, &job->id, sizeof(id));
	return CUDA(reduction->error, cudaSetDevice, (int)index) &&
	       NCCL(reduction->error, ncclCommInitRank, &reduction->gpus[index].communicator,
		    (int)job->rank_count, id, (int)(job->first_rank + index));
}

static bool enqueue(struct reduction *reduction, unsigned index)
{
	const struct gpu *const gpu = &reduction->gpus[index];

	return NCCL(reduction->error, ncclAllReduce, gpu->input, gpu->output, reduction->length,
		    ncclFloat, ncclSum, gpu->communicator, gpu->stream);
}

static bool await(struct reduction *reduction, unsigned index)
{
	return CUDA(reduction->error, cudaSetDevice, (int)index) &&
	       CUDA(reduction->error, cudaStreamSynchronize, reduction->gpus[index].stream);
}

static bool check(struct reduction *reduction, unsigned index)
{
	unsigned total = 0;

	if (!CUDA(reduction->error, cudaMemcpy, reduction->values, reduction->gpus[index].output,
		  reduction->length * sizeof(float), cudaMemcpyDeviceToHost))
		return false;
	for (unsigned rank = 0; rank < reduction->job->rank_count; rank++)
		total += weight_of(rank);
	for (size_t i = 0; i < reduction->length; i++) {
		if (reduction->values[i] != value_at(i, total))
			return gp_fail(reduction->error,
				       "GPU %u got a wrong sum: %g in place of %g", index,
				       reduction->values[i], value_at(i, total));
	}
	return true;
}

typedef bool gpu_step(struct reduction *reduction, unsigned index);

static bool on_each_gpu(struct reduction *reduction, gpu_step *step)
{
	for (unsigned index = 0; index < reduction->gpu_count; index++) {
		if (!step(reduction, index))
			return false;
	}
	return true;
}

/* One thread drives all the GPUs, so calls that wait for each other must be grouped. */
static bool as_group(struct reduction *reduction, gpu_step *step)
{
	return nccl_succeeded(ncclGroupStart(), "ncclGroupStart", reduction->error) &&
	       on_each_gpu(reduction, step) &&
	       nccl_succeeded(ncclGroupEnd(), "ncclGroupEnd", reduction->error);
}

static bool reduce(struct reduction *reduction, unsigned rounds)
{
	for (unsigned round = 0; round < rounds; round++) {
		if (!as_group(reduction, enqueue))
			return false;
	}
	return on_each_gpu(reduction, await);
}

static bool measure(struct reduction *reduction, double *bus_gbytes_per_s)
{
	const double ranks = reduction->job->rank_count;
	const double bytes = (double)(reduction->length * sizeof(float) * TIMED_ROUNDS);
	const double start = gp_now();

	if (!reduce(reduction, TIMED_ROUNDS))
		return false;
	/* Each byte crosses a rank's link 2(n - 1)/n times, which is how nccl-tests counts too. */
	*bus_gbytes_per_s = bytes * 2 * (ranks - 1) / ranks / (gp_now() - start) / 1e9;
	return true;
}

bool gp_reduce_run(const struct gp_nccl_job *job, struct gp_nccl_state *state,
		   struct gpupod_error *error)
{
	const size_t length = ((size_t)job->mib << 20) / sizeof(float);
	struct reduction reduction = {
		.job = job,
		.gpus = calloc(state->gpu_count, sizeof(struct gpu)),
		.gpu_count = state->gpu_count,
		.length = length,
		.values = calloc(length, sizeof(float)),
		.error = error,
	};
	const bool done = reduction.gpus && reduction.values
				  ? on_each_gpu(&reduction, load) && as_group(&reduction, enrol) &&
					    reduce(&reduction, WARM_UP_ROUNDS) &&
					    measure(&reduction, &state->bus_gbytes_per_s) &&
					    on_each_gpu(&reduction, check)
				  : gp_fail_memory(error);

	free(reduction.gpus);
	free(reduction.values);
	return done;
}
