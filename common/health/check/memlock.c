/* memlock: whether a task may lock the memory that RDMA registers. */
#include <inttypes.h>

#include "common/health/check.h"

#define RAISE_HARD_LIMIT "set LimitMEMLOCK=infinity in slurmd's service and restart it"
#define STOP_PROPAGATION                                                                           \
	"run `ulimit -l unlimited` before srun, or set PropagateResourceLimitsExcept=MEMLOCK in "  \
	"slurm.conf"

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)
#define UNLIMITED UINT64_MAX

static const struct gp_cause low_limit = GP_TOLD(FAIL, RAISE_HARD_LIMIT);
static const struct gp_cause low_propagated_limit = GP_TOLD(FAIL, STOP_PROPAGATION);
static const struct gp_cause finite_limit =
	GP_QUIET(WARN, "`ulimit -l unlimited`; for jobs, " RAISE_HARD_LIMIT);

struct memlock {
	bool known;
	bool propagated; /* from the host where the job was submitted */
	uint64_t bytes;
};

static bool next_limit(const char **cursor, uint64_t *bytes)
{
	struct gpupod_error ignored;
	struct gp_span word;

	*bytes = UNLIMITED;
	return gp_list_next(cursor, &word) &&
	       (gp_span_equals(word, "unlimited") ||
		gp_parse_number(word, 0, UINT64_MAX, bytes, &ignored));
}

/*
 * Slurm sets the soft limit after its plugins have run, to the one of the submitting shell if that
 * is passed on. One above the hard limit is lowered to it, or is refused if it has the prefix U,
 * which stands for --propagate.
 */
static void foresee_propagation(const char *request, uint64_t hard, struct memlock *memlock)
{
	const bool by_user = request[0] == 'U';
	const char *cursor = request + by_user;
	uint64_t bytes;

	if (!next_limit(&cursor, &bytes) || (by_user && bytes > hard))
		return;
	memlock->propagated = bytes < hard;
	memlock->bytes = bytes < hard ? bytes : hard;
}

static void read_limit(const struct gp_scope *scope, void *result)
{
	struct memlock *const memlock = result;
	char limits[4096];
	struct gp_span row;
	struct gp_span unit;
	uint64_t hard;

	if (!gp_root_read(&scope->node->root, limits, sizeof(limits), "proc/self/limits") ||
	    !gp_find_field(limits, "Max locked memory", &row))
		return;
	memlock->known = next_limit(&row.start, &memlock->bytes) && next_limit(&row.start, &hard) &&
			 gp_list_next(&row.start, &unit) && gp_span_equals(unit, "bytes");

	const char *const request =
		gp_environment_get(scope->user->environment, "SLURM_RLIMIT_MEMLOCK");
	if (memlock->known && scope->at_launch && request)
		foresee_propagation(request, hard, memlock);
}

static const struct gp_reading limit_reading = {
	.what = "the list of limits",
	.size = sizeof(struct memlock),
	.read = read_limit,
	.by = GP_TASK,
};

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	const struct memlock *const memlock = gp_facts_get(facts, &limit_reading);
	const char *const subject = scope->at_launch ? "task" : "process";
	const bool in_mib = memlock->bytes >= MIB && memlock->bytes % MIB == 0;
	const struct gp_cause *cause = &finite_limit;

	/* The limit of whoever runs the command is no fault of the node's. */
	if (scope->at_launch && memlock->bytes < GIB)
		cause = memlock->propagated ? &low_propagated_limit : &low_limit;
	if (!memlock->known)
		gp_found(findings, &gp_unreadable, subject, "%s",
			 scope->node->source == GP_NODE_LIVE ? "its limits cannot be read"
							     : "a capture holds no limits");
	else if (memlock->bytes == UNLIMITED)
		gp_found(findings, &gp_fine, subject, "unlimited");
	else if (gp_require_rails(scope, findings))
		gp_found(findings, cause, subject,
			 "locked memory is limited to %" PRIu64 " %s%s, so RDMA may fail to "
			 "register its buffers",
			 memlock->bytes / (in_mib ? MIB : KIB), in_mib ? "MiB" : "KiB",
			 memlock->propagated ? ", as in the submitting shell" : "");
}

const struct gp_check gp_memlock_check = {
	.id = "memlock",
	.concern = GP_RAILS,
	.readings = {&limit_reading},
	.judge = judge,
};
