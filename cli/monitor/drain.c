/* All but gp_drain_or_resume() runs in a child, which frees nothing. */
#include "cli/monitor/drain.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/monitor/pods.h"
#include "cluster/kinds.h"
#include "cluster/policy.h"
#include "common/config/plugstack.h"

#define HEALTHY_RUNS 3
#define DAY_S (24 * 3600)
#define LAUNCH_PAUSE_S 10

#define SPOOL_LIMIT_MS 2000
#define CONTROLLER_LIMIT_MS 10000
#define LOCK_PAUSE_MS 20

/* Slurm itself drains a node for these, and will end that drain. */
#define IN_TRANSITION                                                                              \
	(NODE_STATE_REBOOT_REQUESTED | NODE_STATE_REBOOT_ISSUED | NODE_STATE_POWER_DOWN |          \
	 NODE_STATE_POWERING_DOWN | NODE_STATE_POWER_DRAIN)

/* What Slurm puts before its own additions to a reason, as in " : reboot issued". */
#define SLURMS_SEPARATOR " : "

/* If Slurm kept our reason and then drained the node itself, that drain would pass for ours. */
#define UNDRAINED "undrained by gpupod"

struct request {
	const struct gp_run *run;
	const struct gp_results *results;
};

struct answer {
	enum gp_standing standing;
	struct gpupod_error trouble; /* or empty */
};

struct visit {
	struct gp_child *child;
	const struct gp_run *run;
	const struct gp_results *results;
	struct gpupod_error *trouble;
	struct gp_record record;
	bool has_spool;
	const struct gp_config *policy;
};

static bool start_stage(const struct visit *visit, const char *name, unsigned most_ms)
{
	const struct gp_stage stage = {name, 0,
				       gp_run_time_left(visit->run, GP_DRAINING_MS, most_ms)};

	return gp_child_stage(visit->child, stage, visit->trouble);
}

static bool use_spool(const struct visit *visit)
{
	return start_stage(visit, "slurmd's spool folder", SPOOL_LIMIT_MS);
}

static bool use_controller(const struct visit *visit)
{
	return start_stage(visit, "slurmctld", CONTROLLER_LIMIT_MS);
}

static bool fail_rpc(const struct visit *visit, const char *request)
{
	return gp_fail(visit->trouble, "cannot ask slurmctld to %s %s: %s", request,
		       visit->run->slurmd.node, slurm_strerror(errno));
}

static void save(const struct visit *visit)
{
	if (visit->has_spool && use_spool(visit))
		gp_record_save(&visit->run->slurmd, &visit->record, visit->trouble);
}

/* Runs on one node take turns. A node is still drained if its record is out of reach. */
static bool take_turn(struct visit *visit)
{
	const int lock =
		use_spool(visit) ? gp_record_open_lock(&visit->run->slurmd, visit->trouble) : -1;

	visit->has_spool = lock >= 0;
	if (!visit->has_spool)
		return true;

	bool is_busy;
	while ((is_busy = flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) &&
	       gp_run_time_left(visit->run, GP_DRAINING_MS, UINT_MAX) > SPOOL_LIMIT_MS) {
		usleep(LOCK_PAUSE_MS * 1000);
		gp_child_renew(visit->child, SPOOL_LIMIT_MS);
	}
	gp_record_load(&visit->run->slurmd, &visit->record);
	return !is_busy || gp_fail(visit->trouble, "another run on this node has not ended");
}

static bool is_recent(int64_t then, int64_t span_s)
{
	const int64_t now = time(NULL);

	return then > now - span_s && then < now + span_s;
}

static const node_info_t *find_node(const struct visit *visit, const node_info_msg_t *reply)
{
	for (size_t i = 0; reply && i < reply->record_count; i++) {
		const node_info_t *const node = &reply->node_array[i];

		if (node->name && strcmp(node->name, visit->run->slurmd.node) == 0)
			return node;
	}
	gp_fail(visit->trouble, "Slurm has no node %s; set SLURMD_NODENAME to this node's name",
		visit->run->slurmd.node);
	return NULL;
}

/* With `cluster`, it asks for all nodes and stores them there. */
static const node_info_t *load_node(const struct visit *visit, node_info_msg_t **cluster)
{
	node_info_msg_t *reply = NULL;

	if (!use_controller(visit))
		return NULL;
	if ((cluster ? slurm_load_node(0, &reply, SHOW_ALL)
		     : slurm_load_node_single(&reply, (char *)visit->run->slurmd.node, SHOW_ALL)) !=
	    SLURM_SUCCESS) {
		fail_rpc(visit, "describe");
		return NULL;
	}
	if (cluster)
		*cluster = reply;
	return find_node(visit, reply);
}

/* Unlike RESUME, UNDRAIN leaves a node down if it is, and cancels no reboot. */
static bool set_state(const struct visit *visit, const char *reason)
{
	update_node_msg_t update;

	slurm_init_update_node_msg(&update);
	update.node_names = (char *)visit->run->slurmd.node;
	update.node_state = reason ? NODE_STATE_DRAIN : NODE_STATE_UNDRAIN;
	update.reason = (char *)(reason ? reason : UNDRAINED);
	return use_controller(visit) && (slurm_update_node(&update) == SLURM_SUCCESS ||
					 fail_rpc(visit, reason ? "drain" : "undrain"));
}

static bool is_in_slurms_hands(const node_info_t *node)
{
	return (node->node_state & NODE_STATE_BASE) == NODE_STATE_DOWN ||
	       node->node_state & (NODE_STATE_FAIL | NODE_STATE_INVALID_REG | IN_TRANSITION);
}

/* Its reason then says nothing: Slurm may keep one after a resume, until the node's next job. */
static bool is_in_service(const node_info_t *node)
{
	return !(node->node_state & NODE_STATE_DRAIN) && !is_in_slurms_hands(node);
}

/* An administrator who edits the reason takes the node over. */
static bool is_ours(const node_info_t *node, const struct gp_record *record)
{
	const size_t length = strlen(record->reason);
	struct gp_part part;

	return node->node_state & NODE_STATE_DRAIN && node->reason &&
	       gp_reason_read(node->reason, &part) &&
	       strncmp(node->reason, record->reason, length) == 0 &&
	       (!length || !node->reason[length] ||
		strncmp(node->reason + length, SLURMS_SEPARATOR, strlen(SLURMS_SEPARATOR)) == 0);
}

static bool is_drained(const struct gp_record *record)
{
	return record->standing == GP_DRAINED || record->standing == GP_HELD;
}

static void forget_drain(struct gp_record *record)
{
	*record = (struct gp_record){.drained_at = record->drained_at,
				     .asked_in_vain_at = record->asked_in_vain_at};
}

static void note_failures(struct visit *visit)
{
	gp_for_each_result (result, visit->results) {
		if (result->status == GPUPOD_FAIL)
			gp_faults_add(&visit->record.faults, &result->part);
	}
}

GP_PRINTF(2, 3) static void say(const struct visit *visit, const char *format, ...)
{
	struct gp_text *const log = gp_child_text(visit->child);
	va_list arguments;

	gp_text_add(log, "%s ", visit->run->slurmd.node);
	va_start(arguments, format);
	gp_text_vadd(log, format, arguments);
	va_end(arguments);
	gp_text_put(log, "\n");
}

static const char *without_prefix(const char *reason)
{
	return reason + strlen(GP_REASON_PREFIX " ");
}

static void yield_to_limit(struct visit *visit, const struct gp_quota *quota, const char *reason)
{
	forget_drain(&visit->record);
	visit->record.standing = GP_OVER_LIMIT;
	say(visit,
	    "stays in service, as pod %s has reached its drain_limit of %u of %u nodes; the fault "
	    "is %s",
	    quota->pod, quota->limit, quota->size, without_prefix(reason));
}

static bool load_policy(struct visit *visit)
{
	struct gp_text path = {0};
	struct gpupod_error error;
	const bool is_named = gp_config_choose_file(visit->run->slurmd.arguments, &path);

	if (!start_stage(visit, GP_CONFIG_NAME, GP_READ_LIMIT_MS))
		return false;
	visit->policy = gp_policy_load(gp_text_string(&path), GP_FOR_CONTROLLER, &error);
	if (!visit->policy && errno == ENOENT && !is_named)
		visit->policy = gp_policy_load(NULL, GP_FOR_CONTROLLER, &error);
	return visit->policy ||
	       gp_fail(visit->trouble, "the pods are not known: %s", error.message);
}

/*
 * Slurm has no compare-and-set, so others may have drained their nodes at the same moment. Once the
 * controller's second has passed, every drain that is earlier than ours shows. Each monitor thus
 * finds its own place in one order, and those past the limit undo their own drains.
 */
static void confirm_drain(struct visit *visit)
{
	struct gp_record *const record = &visit->record;
	node_info_msg_t *cluster;
	struct gp_quota quota;
	struct gp_part named;

	if (!use_controller(visit))
		return;
	sleep(1);

	const node_info_t *const node = load_node(visit, &cluster);
	if (!node || !is_ours(node, record))
		return;
	if (!is_in_slurms_hands(node) && gp_is_over_limit(node, cluster, visit->policy,
							  visit->run->config->keys.node.drain_limit,
							  GP_EARLIER_DRAINS, &quota)) {
		if (set_state(visit, NULL))
			yield_to_limit(visit, &quota, node->reason);
		return;
	}

	const char *const addition = strstr(node->reason, SLURMS_SEPARATOR);
	gp_format_line(record->reason, sizeof(record->reason), "%.*s",
		       addition ? (int)(addition - node->reason) : INT_MAX, node->reason);
	gp_reason_read(record->reason, &named);
	gp_faults_add(&record->faults, &named);
	note_failures(visit);
	if (!is_drained(record))
		record->drained_at = node->reason_time;
	record->standing = gp_reason_holds(record->reason) ? GP_HELD : GP_DRAINED;
	say(visit, "is drained: %s", without_prefix(record->reason));
}

/* Also for a node that is drained already, to name its present fault. */
static void drain(struct visit *visit, const node_info_t *node)
{
	struct gp_record *const record = &visit->record;
	char reason[GP_REASON_SIZE];
	node_info_msg_t *cluster;
	struct gp_quota quota;

	gp_reason_write(gp_first_failure(visit->results), visit->results,
			!is_drained(record) && is_recent(record->drained_at, DAY_S), reason);
	if (!load_policy(visit))
		return;
	if (!gp_pods_among(node->features, visit->policy)) {
		say(visit, "is left as it is, since it is in no pod; the fault is %s",
		    without_prefix(reason));
		return;
	}
	save(visit);
	node = load_node(visit, &cluster);
	if (!node || !(is_drained(record) ? is_ours(node, record) : is_in_service(node)))
		return;
	if (gp_is_over_limit(node, cluster, visit->policy,
			     visit->run->config->keys.node.drain_limit, GP_ALL_DRAINS, &quota)) {
		if (!is_drained(record))
			yield_to_limit(visit, &quota, reason);
	} else if (set_state(visit, reason)) {
		*record->reason = '\0';
		save(visit);
		confirm_drain(visit);
	}
}

static void resume_if_mended(struct visit *visit)
{
	struct gp_record *const record = &visit->record;

	if (visit->run->after_stopped_launch || !gp_is_healthy(visit->results, &record->faults) ||
	    ++record->healthy_runs < HEALTHY_RUNS || !set_state(visit, NULL))
		return;
	forget_drain(record);
	say(visit, "is back in service, after %d healthy runs in a row", HEALTHY_RUNS);
}

static void tend_own_drain(struct visit *visit, const node_info_t *node)
{
	struct gp_record *const record = &visit->record;
	struct gp_part named;

	/* The run that drained it was cut short, or the record is lost. */
	if (!*record->reason) {
		if (load_policy(visit))
			confirm_drain(visit);
		if (!*record->reason)
			return;
		node = load_node(visit, NULL);
		if (!node || !is_ours(node, record))
			return;
	}
	record->standing = gp_reason_holds(record->reason) ? GP_HELD : GP_DRAINED;
	if (record->standing == GP_HELD || is_in_slurms_hands(node))
		return;
	if (!gp_first_failure(visit->results))
		resume_if_mended(visit);
	else if (gp_reason_read(record->reason, &named) && !gp_still_fails(&named, visit->results))
		drain(visit, node);
}

static void ask_and_act(struct visit *visit)
{
	struct gp_record *const record = &visit->record;

	if (!use_controller(visit))
		return;
	slurm_init(NULL);

	const node_info_t *const node = load_node(visit, NULL);
	if (!node)
		return;
	if (!is_in_service(node))
		record->asked_in_vain_at = 0;
	if (is_ours(node, record)) {
		tend_own_drain(visit, node);
	} else if (is_in_service(node)) {
		forget_drain(record);
		if (visit->run->config->keys.node.drain && gp_first_failure(visit->results))
			drain(visit, node);
	} else {
		record->standing = GP_NOT_DRAINED;
		record->healthy_runs = 0;
	}
	if (is_drained(record))
		record->asked_in_vain_at = 0;
}

/* Any user can have launches stopped, and must not thereby keep the controller busy. */
static bool should_ask(const struct visit *visit)
{
	if (visit->run->after_stopped_launch)
		return gp_first_failure(visit->results) &&
		       !is_recent(visit->record.asked_in_vain_at, LAUNCH_PAUSE_S);
	return visit->run->config->keys.node.drain || visit->record.standing != GP_NOT_DRAINED;
}

/* If a stage hangs, this starts again without it. What comes before one can be done twice. */
static bool visit_node(struct gp_child *child, const void *input, void *result,
		       struct gpupod_error *error)
{
	const struct request *const request = input;
	struct answer *const answer = result;
	struct visit visit = {.child = child,
			      .run = request->run,
			      .results = request->results,
			      .trouble = &answer->trouble};
	struct gp_record *const record = &visit.record;

	(void)error;
	if (take_turn(&visit)) {
		const bool asks = should_ask(&visit);

		if (!gp_is_healthy(visit.results, &record->faults))
			record->healthy_runs = 0;
		if (is_drained(record))
			note_failures(&visit);
		if (asks && visit.run->after_stopped_launch)
			record->asked_in_vain_at = time(NULL);
		save(&visit);
		if (asks)
			ask_and_act(&visit);
		save(&visit);
	}
	answer->standing = record->standing;
	return true;
}

bool gp_drain_or_resume(const struct gp_run *run, const struct gp_results *results,
			enum gp_standing *standing, struct gp_text *log, struct gpupod_error *error)
{
	const struct gp_child_work work = {
		.first = {"the node's record", 0,
			  gp_run_time_left(run, GP_DRAINING_MS, SPOOL_LIMIT_MS)},
		.run = visit_node,
		.input = &(struct request){run, results},
		.result_size = sizeof(struct answer),
	};
	const bool drains = run->config->keys.node.drain;
	struct answer answer;

	*standing = GP_NOT_DRAINED;
	if (run->slurmd.unread.message[0])
		return gp_fail(error, "%s", run->slurmd.unread.message);
	/* Slurm might let an operator drain, whose rights and limits are not those of slurmd. */
	if (geteuid() != 0 && geteuid() != run->slurmd.user)
		return !drains || gp_fail(error, "only root can drain or resume a node");
	if (gp_child_run(NULL, &work, &answer, log, error) != GP_CHILD_DONE)
		return false;
	*standing = answer.standing;
	*error = answer.trouble;
	return !answer.trouble.message[0] || (!drains && answer.standing == GP_NOT_DRAINED);
}
