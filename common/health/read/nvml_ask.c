#include "common/health/read/nvml_ask.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/node/out_of_service.h"
#include "common/os/cgroup.h"
#include "common/os/library.h"

/* A delay that is worth avoiding, if persistence mode would end it. */
#define NOTICEABLE_MS 1000

/* The end of the process does the same work, so there is no need to wait longer. */
#define SHUTDOWN_LIMIT_MS 1000

/* Shared with the child, so that what it has learnt outlasts a hang or a crash. */
struct answer {
	struct gp_nvml_facts facts;
	bool refused; /* in part or whole, so another job may get another answer */
	bool finished;
	unsigned limit_ms; /* of the question in hand */
};

struct request {
	const struct gp_node *node;
	unsigned patience_ms;
	uint64_t start_ms;
	struct answer *answer;
};

bool gp_nvml_has_persistence(const struct gp_nvml_facts *facts, enum gp_answer mode)
{
	for (unsigned i = 0; i < GP_MAX_GPUS; i++) {
		if (facts->gpus[i].persistent == mode)
			return true;
	}
	return false;
}

/* NVML's errors do not tell a faulty GPU from one that a cgroup or a container withholds. */
static gp_mask openable_gpus(const struct gp_node *node)
{
	const struct gp_driver *const driver = &node->driver;
	gp_mask openable = 0;

	gp_for_each_bit (i, driver->described & ~driver->excluded) {
		if (gp_root_access(&node->root, R_OK | W_OK, "dev/nvidia%u", driver->minors[i]))
			openable |= gp_bit(i);
	}
	return openable;
}

static bool is_refusal(gp_nvml_result result)
{
	return result == GP_NVML_ERROR_NO_PERMISSION || result == GP_NVML_ERROR_OPERATING_SYSTEM;
}

static void explain_start(const struct gp_nvml_library *nvml, gp_nvml_result result,
			  const struct gp_node *node, struct answer *answer)
{
	struct gp_nvml_facts *const facts = &answer->facts;
	const char *const words = nvml->error_string ? nvml->error_string(result) : NULL;
	char number[24];

	snprintf(number, sizeof(number), "error %u", (unsigned)result);
	gp_format_line(facts->problem, sizeof(facts->problem), "NVML did not start: %s",
		       words ? words : number);
	if (result == GP_NVML_ERROR_LIB_RM_VERSION_MISMATCH)
		facts->state = GP_NVML_MISMATCHED;
	else if (gp_nvml_fault_of(result) == GP_GPU_NO_FAULT)
		answer->refused = is_refusal(result);
	else if (openable_gpus(node) && gp_root_access(&node->root, R_OK | W_OK, "dev/nvidiactl"))
		facts->state = GP_NVML_BROKEN;
	else
		answer->refused = true;
}

static void ask_gpu(const struct gp_nvml_library *nvml, const struct gp_node *node, unsigned index,
		    struct answer *answer)
{
	const struct gp_pci_name name = gp_pci_name(node->machine.gpus[index].pci.address);
	struct gp_nvml_gpu gpu = {0};
	gp_nvml_handle device;
	const gp_nvml_result result = nvml->find(name.text, &device);
	bool refused = is_refusal(result);

	if (result == GP_NVML_SUCCESS)
		refused = !gp_nvml_ask_gpu(nvml, device, &gpu);
	else if (result == GP_NVML_ERROR_GPU_IS_LOST || openable_gpus(node) & gp_bit(index))
		gpu.fault = gp_nvml_fault_of(result);
	else
		refused = true;
	/* A GPU that the driver does not drive is refused to every job alike. */
	if (!node->driver.described || gp_driver_gpus(&node->driver) & gp_bit(index))
		answer->refused |= refused;
	answer->facts.gpus[index] = gpu;
	answer->facts.unreached &= ~gp_bit(index);
}

static void ask_gpus(struct gp_child *child, const struct gp_nvml_library *nvml,
		     const struct request *request)
{
	struct answer *const answer = request->answer;

	gp_for_each_bit (i, gp_gpus_in_service(request->node)) {
		const uint64_t spent_ms = gp_now_ms() - request->start_ms;

		if (spent_ms >= request->patience_ms)
			return;

		/* NVML may start a GPU only now, unless persistence mode has kept it running. */
		const unsigned left_ms = request->patience_ms - (unsigned)spent_ms;
		answer->limit_ms = left_ms < GP_NVML_LIMIT_MS ||
						   gp_nvml_has_persistence(&answer->facts, GP_YES)
					   ? GP_NVML_LIMIT_MS
					   : left_ms;
		gp_child_renew(child, answer->limit_ms);
		ask_gpu(nvml, request->node, i, answer);
	}
}

static bool ask(struct gp_child *child, const void *input, void *unused, struct gpupod_error *error)
{
	const struct request *const request = input;
	struct gp_nvml_library nvml;
	const struct gp_symbol symbols[] = {
#define SYMBOL(member, symbol, is_optional, ...) {#symbol, &nvml.member, is_optional},
		GP_NVML_FUNCTIONS(SYMBOL){0},
	};

	(void)unused;
	if (!gp_library_load("libnvidia-ml.so.1", symbols, error))
		return false;

	const gp_nvml_result result = nvml.init();
	if (result == GP_NVML_SUCCESS)
		ask_gpus(child, &nvml, request);
	else
		explain_start(&nvml, result, request->node, request->answer);
	request->answer->finished = true;
	gp_child_renew(child, SHUTDOWN_LIMIT_MS);
	if (result == GP_NVML_SUCCESS && nvml.shutdown)
		nvml.shutdown();
	return true;
}

static void explain_timeout(const struct gp_scope *scope, struct answer *answer)
{
	struct gp_nvml_facts *const facts = &answer->facts;
	const int length = snprintf(facts->problem, sizeof(facts->problem),
				    "NVML did not answer within %d s", GP_NVML_LIMIT_MS / 1000);

	if (answer->limit_ms > GP_NVML_LIMIT_MS)
		snprintf(facts->problem + length, sizeof(facts->problem) - (size_t)length,
			 ", nor within %.0f s", answer->limit_ms / 1000.0);
	if (scope->at_launch && !gp_nvml_has_persistence(facts, GP_YES))
		facts->state = GP_NVML_LATE;
	else if (answer->limit_ms == GP_NVML_LIMIT_MS && gp_nvml_has_persistence(facts, GP_NO) &&
		 !gp_nvml_has_persistence(facts, GP_YES))
		facts->state = GP_NVML_SLOW; /* starting the earlier GPUs took most of the time */
	else
		facts->state = GP_NVML_HUNG;
}

static void judge_pace(uint64_t spent_ms, struct gp_nvml_facts *facts)
{
	if (spent_ms >= (gp_nvml_has_persistence(facts, GP_NO) ? NOTICEABLE_MS : GP_NVML_LIMIT_MS))
		facts->state = GP_NVML_SLOW;
	if (facts->unreached)
		gp_copy_string(facts->problem, sizeof(facts->problem),
			       "NVML was too slow to reach this GPU");
}

bool gp_nvml_ask(const struct gp_scope *scope, struct gp_nvml_facts *facts)
{
	struct answer *const answer = mmap(NULL, sizeof(*answer), PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const struct request request = {scope->node,
					scope->at_launch ? GP_NVML_LIMIT_MS : GP_NVML_PATIENCE_MS,
					gp_now_ms(), answer};
	const struct gp_child_work work = {
		.first = {"NVML", 0, request.patience_ms}, .run = ask, .input = &request};
	struct gpupod_error error;

	if (answer == MAP_FAILED) {
		*facts = (struct gp_nvml_facts){.problem = "there was no memory to ask NVML"};
		return false;
	}
	answer->limit_ms = request.patience_ms;
	answer->facts.unreached = gp_gpus_in_service(scope->node);

	const enum gp_child_outcome outcome = gp_child_run(NULL, &work, NULL, NULL, &error);
	if (!answer->finished && outcome == GP_CHILD_TIMED_OUT)
		explain_timeout(scope, answer);
	else if (!answer->finished)
		gp_copy_string(answer->facts.problem, sizeof(facts->problem), error.message);
	else if (!answer->facts.problem[0])
		judge_pace(gp_now_ms() - request.start_ms, &answer->facts);
	*facts = answer->facts;
	facts->asked_ms = request.start_ms;
	facts->spent_ms = gp_now_ms() - request.start_ms;

	const bool refused = answer->refused;
	munmap(answer, sizeof(*answer));
	return !refused && !gp_cgroup_is_a_jobs(&scope->node->root);
}
