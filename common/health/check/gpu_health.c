/* gpu-health: what the driver knows to be wrong with each GPU. */
#include "common/health/check.h"
#include "common/health/read/nvml.h"

#define RESET "end the GPU's processes and reset it with `nvidia-smi --gpu-reset -i ADDRESS`"

static const struct gp_cause needs_reset = GP_TOLD(FAIL, RESET);
static const struct gp_cause needs_reboot = GP_TOLD(FAIL, "drain and reboot the node");
static const struct gp_cause needs_drain =
	GP_TOLD(FAIL, "end the node's GPU processes; `nvidia-smi -q` then gives the next action");
static const struct gp_cause needs_imex =
	GP_TOLD(FAIL, "restart nvidia-imex on all nodes of the NVLink domain");
static const struct gp_cause worn_memory = GP_TOLD(FAIL, "have the GPU replaced");
static const struct gp_cause bad_memory =
	GP_TOLD(FAIL, RESET "; have it replaced if the errors return");
static const struct gp_cause slowed =
	GP_TOLD(WARN, "check the node's cooling and power supplies; see `nvidia-smi -q -d "
		      "PERFORMANCE,TEMPERATURE`");
/* The driver keeps new work off the bad row until then. */
static const struct gp_cause awaits_reset = GP_QUIET(WARN, "reset the GPU when it is next idle");

/* All that is wrong with a GPU makes one finding, which has the cause of the first symptom. */
struct diagnosis {
	const struct gp_cause *cause;
	struct gp_text symptoms;
};

static void add(struct diagnosis *diagnosis, const struct gp_cause *cause, const char *symptom)
{
	if (!diagnosis->cause)
		diagnosis->cause = cause;
	gp_text_separate(&diagnosis->symptoms, "; ");
	gp_text_put(&diagnosis->symptoms, symptom);
}

static void add_recovery(const struct gp_scope *scope, unsigned action, struct diagnosis *diagnosis)
{
	switch (action) {
	case GP_NVML_GPU_RECOVERY_ACTION_NONE:
		break;
	case GP_NVML_GPU_RECOVERY_ACTION_GPU_RESET:
		add(diagnosis, &needs_reset, "the driver asks for a reset of the GPU");
		break;
	case GP_NVML_GPU_RECOVERY_ACTION_NODE_REBOOT:
		add(diagnosis, &needs_reboot, "the driver asks for a reboot of the node");
		break;
	case GP_NVML_GPU_RECOVERY_ACTION_DRAIN_P2P:
		add(diagnosis, &needs_drain, "the driver asks for peer-to-peer traffic to drain");
		break;
	case GP_NVML_GPU_RECOVERY_ACTION_DRAIN_AND_RESET:
		add(diagnosis, &needs_reset, "the driver asks for the GPU to be drained and reset");
		break;
	case GP_NVML_GPU_RECOVERY_ACTION_RECOVER_IMEX_DOMAIN:
		if (scope->multi_node)
			add(diagnosis, &needs_imex, "the driver asks to recover the IMEX domain");
		break;
	default:
		add(diagnosis, &needs_drain, "the driver asks for recovery action ");
		gp_text_add(&diagnosis->symptoms, "%u", action);
	}
}

static void diagnose(const struct gp_scope *scope, const struct gp_gpu_value *signals,
		     struct diagnosis *diagnosis)
{
	const unsigned errors = signals[GP_UNCORRECTABLE_ECC].number;
	const unsigned slowdown = signals[GP_SLOWDOWN].number;

	if (signals[GP_REMAP_FAILED].number)
		add(diagnosis, &worn_memory, "remapping a bad row of its memory has failed");
	add_recovery(scope, signals[GP_RECOVERY_ACTION].number, diagnosis);
	if (errors) {
		add(diagnosis, &bad_memory, "");
		gp_text_add(&diagnosis->symptoms,
			    "%u uncorrectable ECC error%s since its last reset", errors,
			    errors == 1 ? "" : "s");
	}
	if (slowdown & GP_NVML_CLOCKS_HW_THERMAL_SLOWDOWN)
		add(diagnosis, &slowed, "a thermal hardware slowdown at least halves its clocks");
	else if (slowdown & GP_NVML_CLOCKS_HW_POWER_BRAKE_SLOWDOWN)
		add(diagnosis, &slowed, "the power brake's slowdown at least halves its clocks");
	else if (slowdown & GP_NVML_CLOCKS_HW_SLOWDOWN)
		add(diagnosis, &slowed, "a hardware slowdown at least halves its clocks");
	if (signals[GP_REMAP_PENDING].number)
		add(diagnosis, &awaits_reset, "remapping a bad row of its memory is pending");
}

/* Lists the signals whose support is as given, and returns whether there are any. */
static bool list_signals(const struct gp_gpu_value *signals, enum gp_answer supported,
			 struct gp_text *list)
{
	/* One question gives both answers about rows. */
	static const char *const names[GP_GPU_SIGNALS] = {
		[GP_RECOVERY_ACTION] = "recovery action",
		[GP_REMAP_FAILED] = "row remapping",
		[GP_UNCORRECTABLE_ECC] = "ECC",
		[GP_SLOWDOWN] = "clocks",
	};
	bool any = false;

	for (unsigned i = 0; i < GP_GPU_SIGNALS; i++) {
		if (!names[i] || signals[i].supported != supported)
			continue;
		gp_text_separate(list, ", ");
		gp_text_put(list, names[i]);
		any = true;
	}
	return any;
}

static void judge_gpu(const struct gp_scope *scope, const struct gp_nvml_facts *nvml,
		      unsigned index, struct gp_findings *findings)
{
	const struct gp_gpu_value *const signals = nvml->gpus[index].signals;
	const struct gp_subject gpu = gp_gpu_subject(scope, index);
	struct diagnosis diagnosis = {0};
	struct gp_text read = {0};
	struct gp_text unread = {0};

	diagnose(scope, signals, &diagnosis);
	if (diagnosis.cause)
		gp_found(findings, diagnosis.cause, gpu.text, "%s",
			 gp_text_string(&diagnosis.symptoms));
	else if (!list_signals(signals, GP_YES, &read))
		gp_found(findings, &gp_unreadable, gpu.text, "its health is not known: %s",
			 gp_nvml_silence(nvml));
	else if (list_signals(signals, GP_UNKNOWN, &unread))
		gp_found(findings, &gp_unreadable, gpu.text, "no answer about %s",
			 gp_text_string(&unread));
	else
		gp_found(findings, &gp_fine, gpu.text, "no fault in %s", gp_text_string(&read));
	findings->failed |= diagnosis.symptoms.failed || read.failed || unread.failed;
	gp_text_free(&diagnosis.symptoms);
	gp_text_free(&read);
	gp_text_free(&unread);
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	if (!scope->gpus)
		gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "no GPUs");
	gp_for_each_bit (i, scope->gpus)
		judge_gpu(scope, gp_nvml_facts(facts), i, findings);
}

const struct gp_check gp_gpu_health_check = {
	.id = "gpu-health",
	.concern = GP_CUDA,
	.readings = {&gp_nvml_reading},
	.judge = judge,
};
