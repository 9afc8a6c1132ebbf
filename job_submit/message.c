#include "job_submit/message.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "job_submit/advice.h"

#define LONGEST_ECHO 80

void gp_message_line(struct gp_text *text, const char *start)
{
	gp_text_separate(text, "\n");
	gp_text_put(text, "gpupod: ");
	gp_text_put(text, start);
}

void gp_message_echo(struct gp_span written, struct gp_text *text)
{
	char copy[LONGEST_ECHO] = "";
	const size_t length = MIN(written.length, sizeof(copy));

	for (size_t i = 0; i < length; i++) {
		const char letter = written.start[i];

		copy[i] = letter;
		if (letter < ' ' || letter > '~' || letter == '"' || letter == '\\')
			copy[i] = '?';
	}
	gp_text_append(text, copy, length);
	if (length < written.length)
		gp_text_put(text, "...");
}

void gp_message_pods(gp_mask pods, const struct gp_config *config, struct gp_text *text)
{
	gp_for_each_bit (index, pods) {
		if (index != gp_mask_first(pods))
			gp_text_put(text, ",");
		gp_text_put(text, config->pods[index].name);
	}
}

static void add_count(struct gp_text *text, const char *before, uint64_t count, const char *after)
{
	gp_text_put(text, before);
	gp_text_put_number(text, count);
	gp_text_put(text, after);
}

static void add_gpus(const struct gp_request *request, uint64_t count, const char *after,
		     struct gp_text *text)
{
	add_count(text, "", count, " ");
	if (request->gpus.type.length && !request->gpus.mixed_types) {
		gp_message_echo(request->gpus.type, text);
		gp_text_put(text, " ");
	}
	gp_text_put(text, count == 1 ? "GPU" : "GPUs");
	gp_text_put(text, after);
	if (request->gpus.mixed_types)
		gp_text_put(text, ", of several types,");
}

void gp_message_request(const struct gp_request *request, struct gp_text *text)
{
	const uint32_t least = request->min_nodes;
	const uint32_t most = request->max_nodes;

	if (request->gpus_per_node)
		add_gpus(request, request->gpus_per_node, " per node", text);
	else if (request->total_gpus)
		add_gpus(request, request->total_gpus, " in all", text);
	else if (request->gpus.per_task)
		add_gpus(request, request->gpus.per_task, " per task", text);
	else
		gp_text_put(text, "no GPUs");

	if (most > least) {
		add_count(text, " on ", least, " to ");
		add_count(text, "", most, " nodes");
	} else if (most || least > 1) {
		add_count(text, " on ", least, least == 1 ? " node" : " nodes");
	}
	if (request->tasks > 1)
		add_count(text, " for ", request->tasks, " tasks");
	if (request->heterogeneous)
		gp_text_put(text, " as part of a heterogeneous job");
}

/* "This job asks for ... ." with the nodes that it takes, where the user did not name as many. */
static void add_asked(const struct gp_request *request, const struct gp_verdict *verdict,
		      struct gp_text *text)
{
	gp_message_line(text, "This job asks for ");
	gp_message_request(request, text);
	if (verdict->fit.nodes > request->min_nodes)
		add_count(text, ", which takes ", verdict->fit.nodes, " nodes");
	gp_text_put(text, ".");
}

static void add_pod(const char *before, const struct gp_pod *pod, const char *after,
		    struct gp_text *text)
{
	gp_text_put(text, before);
	gp_text_put(text, pod->name);
	gp_text_put(text, after);
}

static void add_whole_node_rule(const struct gp_pod *pod, struct gp_text *text)
{
	add_pod(" A multi-node job in pod ", pod, " must ask for", text);
	add_count(text, " all ", pod->gpus_per_node, " GPUs of each node");
}

static void add_advice(const char *start, const struct gp_request *request,
		       const struct gp_verdict *verdict, struct gp_text *text)
{
	gp_message_line(text, start);
	gp_advise(request, verdict, text);
}

static void add_scaling_advice(const struct gp_pod *pod, struct gp_text *text)
{
	gp_message_line(text, "First check that the job scales to");
	add_count(text, " all ", pod->gpus_per_node, " GPUs of one node.");
}

static void add_broken_rule(const struct gp_request *request, const struct gp_verdict *verdict,
			    struct gp_text *text)
{
	const struct gp_pod *const pod = verdict->pod;

	switch (verdict->refusal) {
	case GP_REFUSED_COUNTED_FEATURES:
		add_pod(" A feature with a count (*) would let Slurm leave pod ", pod, "", text);
		break;
	case GP_REFUSED_NO_GPUS:
		add_pod(" A job in pod ", pod, " must use GPUs", text);
		break;
	case GP_REFUSED_OTHER_TYPE:
		gp_text_add(text, " Pod %s has only %s GPUs", pod->name, pod->gpu_type);
		break;
	case GP_REFUSED_TOO_MANY_GPUS:
		add_pod(" A node of pod ", pod, " has", text);
		add_count(text, " ", pod->gpus_per_node, " GPUs, and each node needs a task");
		break;
	case GP_REFUSED_OTHER_PARTITION:
		gp_text_add(text, " Pod %s is in partition %s, not in ", pod->name,
			    pod->partitions);
		gp_message_echo(gp_trimmed(request->partitions), text);
		break;
	case GP_REFUSED_UNCONSTRAINED:
		add_pod(" A multi-node job of whole nodes must name pod ", pod, "", text);
		break;
	default:
		add_whole_node_rule(pod, text);
	}
	add_count(text, " (rule R", gp_mask_first(verdict->rules), ").");
}

static void add_malformed(const char *what, struct gp_span written, const char *fault,
			  const char *example, struct gp_text *text)
{
	gp_message_line(text, what);
	gp_text_put(text, " \"");
	gp_message_echo(written, text);
	gp_text_add(text, "\" is malformed: %s. %s", fault, example);
}

static void add_refusal(const struct gp_request *request, const struct gp_verdict *verdict,
			struct gp_text *text)
{
	const struct gp_gres *const gres = &request->gpus.malformed;
	const bool in_prefer = !request->constraint.fault;
	const struct gp_constraint *const features =
		in_prefer ? &request->prefer : &request->constraint;

	if (verdict->refusal == GP_REFUSED_BAD_GRES) {
		add_malformed("The GRES", gres->text, gres->fault, "Write NAME[:TYPE][:COUNT].",
			      text);
	} else if (verdict->refusal == GP_REFUSED_BAD_CONSTRAINT) {
		add_malformed(in_prefer ? "The preference" : "The constraint", features->text,
			      features->fault, "Join features with '&' or '|'.", text);
	} else {
		add_asked(request, verdict, text);
		add_broken_rule(request, verdict, text);
		if (verdict->refusal == GP_REFUSED_PARTIAL)
			add_scaling_advice(verdict->pod, text);
		add_advice("In place of its node, task and GPU options, use: ", request, verdict,
			   text);
	}
}

static void add_kept_off(const struct gp_request *request, const struct gp_verdict *verdict,
			 const struct gp_config *config, struct gp_text *text)
{
	add_asked(request, verdict, text);
	gp_text_put(text, " That could leave part of a node unused, so it is kept off pod ");
	gp_message_pods(verdict->changes.excluded, config, text);
	gp_text_put(text, ".");
	if (verdict->changes.excluded & verdict->pod_bit)
		add_advice("For whole nodes of the pod, use: ", request, verdict, text);
}

static void add_exclusive(const struct gp_verdict *verdict, struct gp_text *text)
{
	gp_message_line(text, "This job has all GPUs of its nodes, so it gets all their CPUs too "
			      "(exclusive). That can change what it is billed.");
	if (verdict->changes.memory_per_node)
		add_count(text, " Its memory stays at ", verdict->changes.memory_per_node,
			  " MB per node.");
}

static void add_completed(const struct gp_request *request, const struct gp_verdict *verdict,
			  struct gp_text *text)
{
	add_asked(request, verdict, text);
	add_whole_node_rule(verdict->pod, text);
	gp_text_put(text,
		    ", so it was raised to that. A step that gives its own GPU count keeps it.");
	if (verdict->changes.cpus_per_gpu)
		add_count(text, " CPUs per GPU were lowered to ", verdict->changes.cpus_per_gpu,
			  ".");
	if (verdict->changes.memory_per_gpu)
		add_count(text, " Memory per GPU was lowered to ", verdict->changes.memory_per_gpu,
			  " MB.");
}

static void add_note(enum gp_note note, const struct gp_request *request,
		     const struct gp_verdict *verdict, const struct gp_config *config,
		     struct gp_text *text)
{
	const struct gp_pod *const pod = verdict->pod;

	switch (note) {
	case GP_NOTE_ROUTED:
		gp_message_line(text, "This job takes whole nodes, so it was sent to pod ");
		add_pod("", pod, ", as with", text);
		add_pod(" -C ", pod, ".", text);
		break;
	case GP_NOTE_PARTITION:
		gp_message_line(text, "No partition was named, so this job uses the pod's: ");
		gp_text_append(text, pod->partitions, strcspn(pod->partitions, ","));
		gp_text_put(text, ".");
		break;
	case GP_NOTE_GPUS_FILLED_IN:
		gp_message_line(text, "This job is exclusive and names no GPUs, so it gets");
		add_count(text, " all ", pod->gpus_per_node, " of each node.");
		break;
	case GP_NOTE_COMPLETED:
		add_completed(request, verdict, text);
		break;
	case GP_NOTE_PARTIAL:
		add_asked(request, verdict, text);
		gp_text_put(text, " Warning: part of each node sends its traffic across rails, and "
				  "keeps whole-node jobs waiting.");
		add_advice("For whole nodes, use: ", request, verdict, text);
		break;
	case GP_NOTE_HELD:
		gp_message_line(text, "This job gives no node count, so it is held to one node. If "
				      "it needs more, give their number with -N.");
		break;
	case GP_NOTE_KEPT_OFF:
		add_kept_off(request, verdict, config, text);
		break;
	case GP_NOTE_PREFER_DROPPED:
		gp_message_line(text, "This job's preference was dropped, as Slurm would put it in "
				      "place of the constraint.");
		if (!verdict->changes.excluded)
			add_pod(" One that ends in '&", pod, "' and has no count is kept.", text);
		break;
	case GP_NOTE_EXCLUSIVE:
		add_exclusive(verdict, text);
		break;
	case GP_NOTE_NICS:
		gp_message_line(text, "This job gets the pod's network as a GRES on each node: ");
		gp_text_put(text, pod->nic_gres);
		add_count(text, ":", verdict->changes.nics, ".");
		if (verdict->changes.cpus_per_task)
			add_count(text, " Its CPUs per GPU are counted as ",
				  verdict->changes.cpus_per_task, " per task.");
		break;
	case GP_NOTE_UNEVEN_TASKS:
		gp_message_line(text, "This job's tasks per node do not share out");
		add_count(text, " ", pod->gpus_per_node,
			  " GPUs evenly. One task per node, or a "
			  "divisor or multiple of the GPUs, does.");
		break;
	}
}

void gp_message(const struct gp_request *request, const struct gp_verdict *verdict,
		const struct gp_config *config, struct gp_text *text)
{
	if (verdict->refusal != GP_ACCEPTED)
		add_refusal(request, verdict, text);
	gp_for_each_bit (note, verdict->notes)
		add_note(note, request, verdict, config, text);
}
