/*
 * libgpupod places the tasks of a step beside their GPUs and NICs, and checks the node.
 * gpupod(3) gives the order of the calls, and share/gpupod/examples/plan.c is a whole program.
 *
 * Ownership. The caller frees each handle with its own function, which accepts NULL. A handle
 * borrows the one that it was made from, so free them in reverse order. Strings and arrays that
 * are passed in are copied. Those that are returned belong to the handle, and last until it is
 * changed or freed. Do not change a handle while another borrows it.
 *
 * Errors. A call that fails returns false, NULL or 0, and leaves one line in `error`. The library
 * prints nothing but the lines of gpupod_task_follow(), never exits and has no global state.
 * Threads may share a handle as long as they pass it only as const.
 *
 * Time limits. Calls marked "Forks" read the node in a child process, which they kill if it does
 * not answer within seconds. The caller gets a SIGCHLD for it, and need do nothing.
 *
 * Cgroups. A job's cgroup is known by Slurm's names: its path holds "/job_" or "/step_". Root's
 * children leave such a cgroup, which may hide GPUs, for the top one. If your launcher names them
 * otherwise, make root's calls before it enters a job's, since their answers are cached for all.
 *
 * Privileges. No call needs root, but root reads more and keeps a cache. Calls marked "As the
 * user" open files that a job names, so make them only with that user's privileges. Never give
 * gpupod_config_load() or gpupod_config_set() a job's text while privileged.
 */
#ifndef GPUPOD_H
#define GPUPOD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct gpupod_error {
	char message[1024];
};

struct gpupod_config;   /* the site's choices */
struct gpupod_node;     /* a node as it was when it was opened */
struct gpupod_step;     /* what a step holds on that node, and its plan */
struct gpupod_task;     /* one task's part of the plan */
struct gpupod_paths;    /* how NCCL will reach other nodes */
struct gpupod_findings; /* what the checks found */

/* A set of GPUs. Bit i is the node's GPU i, counted in PCI order. */
typedef uint64_t gpupod_gpus;

/* Sets a variable, or unsets it if `value` is NULL. Returns false on failure. */
typedef bool gpupod_setenv_fn(void *context, const char *name, const char *value);

/* Takes one line for the user, without a newline. */
typedef void gpupod_note_fn(void *context, const char *line);

/* Configuration */

enum gpupod_config_flags {
	GPUPOD_RETRY = 1, /* try again the reads that timed out in the last minute */
};

/*
 * Loads [node] and [env] of gpupod.conf, then `arguments`: words as in plugstack.conf, or NULL.
 * Without a `path` or a conf= argument, it takes the file beside $SLURM_CONF, if any. Forks.
 */
struct gpupod_config *gpupod_config_load(const char *path, const char *arguments, unsigned flags,
					 struct gpupod_error *error);

/*
 * Sets a key of [node] as a line of the file would, so an empty value changes nothing.
 * "topology" names a capture or an hwloc XML file to open.
 */
bool gpupod_config_set(struct gpupod_config *config, const char *key, const char *value,
		       struct gpupod_error *error);

/* The value of a key of [node], or NULL if it has none. */
const char *gpupod_config_get(const struct gpupod_config *config, const char *key);

void gpupod_config_free(struct gpupod_config *config);

/* Nodes */

/* Opens the running node, or the one that "topology" names. Forks. */
struct gpupod_node *gpupod_node_open(const struct gpupod_config *config,
				     struct gpupod_error *error);

/* False for another machine's capture or layout, on which nothing is bound. */
bool gpupod_node_is_live(const struct gpupod_node *node);

const char *gpupod_node_profile(const struct gpupod_node *node);

unsigned gpupod_node_gpu_count(const struct gpupod_node *node);

/* The kernel's number for a thread of a core, in hwloc's order of cores; -1 if there is none. */
int gpupod_node_cpu(const struct gpupod_node *node, unsigned core, unsigned thread);

/* The names of the fabric's variables that a task may get here, joined by commas. */
const char *gpupod_node_variable_names(const struct gpupod_node *node);

void gpupod_node_close(struct gpupod_node *node);

/* Describing a step */

/* The step starts with no task, all of the node's GPUs and CPUs, and no user. */
struct gpupod_step *gpupod_step_new(const struct gpupod_node *node, struct gpupod_error *error);

enum gpupod_count {
	GPUPOD_TASKS,          /* on this node, at most 4096 */
	GPUPOD_CPUS_PER_TASK,  /* the least; 0 if the user gave none */
	GPUPOD_GPUS_ON_NODE,   /* how many the scheduler gave the step here; 0 if unknown */
	GPUPOD_JOB_NODES,      /* 0 counts as 1 */
	GPUPOD_JOB_COMPONENTS, /* of a heterogeneous job; 0 counts as 1 */
	GPUPOD_GPUS_ASKED,     /* here, if the scheduler gave more than the job asked for; else 0 */
};

void gpupod_step_set_count(struct gpupod_step *step, enum gpupod_count which, unsigned count);

/*
 * Sets "bind", "map", "visible" or "verbose", as --gpupod-NAME=VALUE does. What is not set comes
 * from the user's GPUPOD_* variables.
 */
bool gpupod_step_set_option(struct gpupod_step *step, const char *name, const char *value,
			    struct gpupod_error *error);

/* `cpus` is a list of the kernel's numbers, such as "0-31,64-95". */
bool gpupod_step_set_cpus(struct gpupod_step *step, const char *cpus, struct gpupod_error *error);

/*
 * `task_gpus` is the scheduler's own binding, with a set for each of GPUPOD_TASKS. Without one,
 * `count` is 0. If a set is empty that task is not planned, and each of the others gets all the
 * CPUs beside its GPUs.
 */
bool gpupod_step_set_gpus(struct gpupod_step *step, gpupod_gpus gpus, const gpupod_gpus task_gpus[],
			  unsigned count, struct gpupod_error *error);

enum gpupod_checks {
	GPUPOD_NO_CHECKS,
	GPUPOD_ALL_CHECKS,
	GPUPOD_CUDA_CHECKS, /* for a shell: only those that decide whether CUDA can run */
};

/*
 * Optional, for a launcher that has yet to fork the tasks: call it with the launcher's own
 * privileges, once the counts are set. The tasks then share one reading of the user's files. With
 * any `checks` it also reads the node for gpupod_step_check(). Forks.
 */
bool gpupod_step_prepare(struct gpupod_step *step, enum gpupod_checks checks,
			 struct gpupod_error *error);

/*
 * Takes the job's NAME=value strings, which end with NULL, and reads the user's nccl.conf and
 * NCCL topology file. gpupod never overrides what they set. As the user. Forks.
 */
bool gpupod_step_set_user(struct gpupod_step *step, char *const environment[],
			  struct gpupod_error *error);

/*
 * Makes the step's GPUs those that the calling process sees, given its device cgroup and the
 * user's CUDA_VISIBLE_DEVICES, whose order then counts. Returns them. On failure the step has none.
 */
gpupod_gpus gpupod_step_find_gpus(struct gpupod_step *step, struct gpupod_error *error);

/*
 * For a launcher that is root, once a step's tasks have ended. It ends the follower, and remembers
 * the stalls that the tasks of a prepared step met. If the caller is in the step's cgroup, it also
 * kills the library's children there, and takes out those that are stuck. `step` may be NULL, to
 * do only that.
 */
void gpupod_step_finish(const struct gpupod_step *step, uid_t user);

void gpupod_step_free(struct gpupod_step *step);

/* Planning */

/*
 * Plans the step as it is described now. With no task it succeeds, as for a shell or a launcher's
 * daemon. For any rank, gpupod_task_new() then gives only the variables that all tasks share.
 */
bool gpupod_step_plan(struct gpupod_step *step, struct gpupod_error *error);

enum gpupod_shortfall {
	GPUPOD_FAR_TASKS,      /* tasks beside whose GPUs the step holds no core */
	GPUPOD_ONE_CORE_TASKS, /* tasks that got a single core */
	GPUPOD_HIDDEN_GPUS,    /* the step's GPUs that gpupod_step_find_gpus() could not open */
	GPUPOD_GUESSED_TASKS, /* several tasks, fewer than the GPUs, and nothing says which they use
			       */
};

unsigned gpupod_step_shortfall(const struct gpupod_step *step, enum gpupod_shortfall which);

/* A line for the step's user about a file or device that could not be used, or NULL. */
const char *gpupod_step_warning(const struct gpupod_step *step);

/* The plan as an SVG picture. The caller frees it with free(). */
char *gpupod_step_draw(const struct gpupod_step *step, struct gpupod_error *error);

/* Tasks */

/* `rank` counts the step's tasks on this node, from 0. */
struct gpupod_task *gpupod_task_new(const struct gpupod_step *step, unsigned rank,
				    struct gpupod_error *error);

enum gpupod_resource {
	GPUPOD_GPUS,   /* PCI addresses: "0000:07:00.0,0000:0f:00.0" */
	GPUPOD_CPUS,   /* "48-63,176-191" */
	GPUPOD_MEMORY, /* NUMA nodes: "3" */
	GPUPOD_RAILS,  /* "mlx5_0:1,mlx5_1:1"; may be empty */
};

const char *gpupod_task_get(const struct gpupod_task *task, enum gpupod_resource which);

/*
 * The name of the task's variable at `index`, or NULL after the last. It also stores the value,
 * and its origin ("gpupod", "profile", "site" or "user"), where those pointers are not NULL.
 */
const char *gpupod_task_variable(const struct gpupod_task *task, size_t index, const char **value,
				 const char **origin);

enum gpupod_apply_flags {
	GPUPOD_KEEP_CPUS = 1,   /* the user has bound the task: keep its mask, prefer no memory */
	GPUPOD_KEEP_MEMORY = 2, /* leave its memory policy */
};

/*
 * Binds the calling thread and sets the task's variables through `set`, so call it between fork
 * and exec. What the kernel or `set` refuses is a line to `note`, which may be NULL, and the rest
 * is still done. Where GPU memory shows as NUMA nodes, it binds memory to all the others instead of
 * preferring one. It does that for a step with no task too, and despite GPUPOD_KEEP_CPUS.
 */
void gpupod_task_apply(struct gpupod_task *task, unsigned flags, gpupod_setenv_fn *set,
		       gpupod_note_fn *note, void *context);

void gpupod_task_free(struct gpupod_task *task);

/* For a task that is not placed: unsets the variables that gpupod set in an outer step. */
bool gpupod_unset_inherited(char *const environment[], gpupod_setenv_fn *set, void *context,
			    struct gpupod_error *error);

/* Following the workers that a task's own launcher starts, such as torchrun or mpirun */

/*
 * For root, on a live node, before the tasks fork. It forks a follower, which runs as that user
 * until gpupod_step_finish(). It fails where the kernel does not report new processes.
 */
bool gpupod_step_follow(struct gpupod_step *step, uid_t user, gid_t group,
			struct gpupod_error *error);

/* Whether the task, or shell, has GPUs to share out among workers, and may be bound. */
bool gpupod_task_may_launch(const struct gpupod_task *task);

/*
 * Has the follower bind the calling process's workers. Call it after gpupod_task_apply(). Notes,
 * and with "verbose" the workers, go to the caller's standard error, each line after `label`.
 */
bool gpupod_task_follow(const struct gpupod_task *task, const char *label,
			struct gpupod_error *error);

/* Saying what happened during a step */

/*
 * For root, once the counts are set and before the tasks fork. It reads the links' counters in the
 * background. The tasks' gpupod_task_apply() and gpupod_step_check() then leave notes for
 * gpupod_step_review(). Forks.
 */
bool gpupod_step_watch(struct gpupod_step *step, struct gpupod_error *error);

#define GPUPOD_NOT_STARTED (-1)

struct gpupod_ending {
	const char
		*node; /* it becomes part of the history's path, so it must not be a job's text */
	uint32_t job;
	const char *array; /* "4700_11", or NULL */
	const char *step;  /* "0", "batch" */
	bool is_shell;     /* which may have started other steps */
	const char *user;  /* or NULL */
	uid_t uid;
	int status; /* from wait(2), of the first task that failed; or 0, or GPUPOD_NOT_STARTED */
};

/*
 * For root, once a watched step's tasks have ended, and before gpupod_step_finish(). If the step
 * was prepared with checks, `note` gets a line for each fault that has arisen on its own rails and
 * GPUs. With "verbose" it gets their traffic too. If the site keeps a history, the step is added to
 * it, and the call fails if that does. It returns within 20 s, whatever hangs. Forks.
 */
bool gpupod_step_review(const struct gpupod_step *step, const struct gpupod_ending *ending,
			gpupod_note_fn *note, void *context, struct gpupod_error *error);

/* NCCL's paths to other nodes */

enum gpupod_route {
	GPUPOD_GPUDIRECT,
	GPUPOD_RELAY, /* over NVLink to another GPU, which uses GPUDirect RDMA */
	GPUPOD_HOST_MEMORY,
	GPUPOD_SOCKETS,
	GPUPOD_NO_ROUTE, /* NCCL fails */
};

/* Only the library makes these, and a later one may add members at the end. */
struct gpupod_path {
	const char *gpu; /* its PCI address */
	enum gpupod_route route;
	const char *ports;  /* among which NCCL chooses: "mlx5_0:1,mlx5_1:1"; may be empty */
	const char *reason; /* for people; it names any variable that is to blame */
};

/* What NCCL will do for the step's GPUs in a job of several nodes. As the user. Forks. */
struct gpupod_paths *gpupod_step_paths(const struct gpupod_step *step, struct gpupod_error *error);

/* The path of the step's GPU at `index`, in PCI order, or NULL after the last. */
const struct gpupod_path *gpupod_paths_get(const struct gpupod_paths *paths, size_t index);

void gpupod_paths_free(struct gpupod_paths *paths);

/* Checks */

enum gpupod_status {
	GPUPOD_OK,
	GPUPOD_WARN,
	GPUPOD_FAIL,
	GPUPOD_UNKNOWN,
	GPUPOD_SKIPPED,
};

/* Only the library makes these, and a later one may add members at the end. */
struct gpupod_finding {
	enum gpupod_status status;
	const char *check;   /* its id, such as "rdma-port" */
	const char *subject; /* a device, a PCI address, a variable or "node" */
	const char *detail;
	const char *fix;     /* may be empty */
	const char *summary; /* one line for this and later findings of its cause; NULL in those */
};

/*
 * Runs every check on the whole node, for a job with that environment. It fails for an XML file,
 * which holds nothing to check. As the user. Forks.
 */
struct gpupod_findings *gpupod_node_check(const struct gpupod_node *node, char *const environment[],
					  struct gpupod_error *error);

/*
 * Finds only the faults that matter to the step and its own GPUs, so none in an XML file.
 * As the user. Forks.
 */
struct gpupod_findings *gpupod_step_check(const struct gpupod_step *step,
					  struct gpupod_error *error);

/* The finding at `index`, or NULL after the last. */
const struct gpupod_finding *gpupod_findings_get(const struct gpupod_findings *findings,
						 size_t index);

void gpupod_findings_free(struct gpupod_findings *findings);

#ifdef __cplusplus
}
#endif

#endif
