#include "common/os/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/words.h"

/* In proc(5)'s numbering of /proc/PID/stat. */
#define STATE_FIELD 3
#define PARENT_FIELD 4
#define START_FIELD 22

#define LONGEST_CHILD_LIST 65536

/* A thread that starts during a pass may have the old mask. Most often the second finds none. */
#define MOST_PASSES 8

static bool read_stat(struct gp_process *process)
{
	char stat[2048];
	struct gp_span field;

	/* The program's name may hold anything, but comes before the last parenthesis. */
	const char *rest = gp_root_read(&process->folder, stat, sizeof(stat), "stat")
				   ? strrchr(stat, ')')
				   : NULL;
	for (unsigned number = STATE_FIELD - 1; gp_list_next(&rest, &field); number++) {
		if (number == PARENT_FIELD)
			process->parent = (pid_t)strtol(field.start, NULL, 10);
		if (number == START_FIELD) {
			process->id.start = strtoull(field.start, NULL, 10);
			return true;
		}
	}
	return false;
}

bool gp_process_open(const struct gp_root *root, pid_t pid, struct gp_process *process)
{
	*process = (struct gp_process){.id.pid = pid};
	process->folder.fd = gp_root_open_file(root, "proc/%d", pid);
	if (read_stat(process))
		return true;
	gp_process_close(process);
	return false;
}

bool gp_process_open_parent(const struct gp_root *root, const struct gp_process *child,
			    struct gp_process *parent)
{
	if (gp_process_open(root, child->parent, parent) && parent->id.start <= child->id.start)
		return true;
	gp_process_close(parent);
	return false;
}

void gp_process_close(struct gp_process *process)
{
	gp_root_close(&process->folder);
}

void gp_process_list_children(const struct gp_process *process, struct gp_text *pids)
{
	struct gpupod_error ignored;
	struct gp_listing threads;
	char path[64];

	gp_root_list(&process->folder, &threads, "task");
	for (size_t i = 0; i < threads.count && pids->length < LONGEST_CHILD_LIST; i++) {
		snprintf(path, sizeof(path), "task/%s/children", gp_listing_name(&threads, i));
		gp_file_read(process->folder.fd, path, LONGEST_CHILD_LIST, pids, &ignored);
	}
	gp_listing_free(&threads);
}

bool gp_process_mask(const struct gp_process *process, cpu_set_t *mask)
{
	return sched_getaffinity(process->id.pid, sizeof(*mask), mask) == 0;
}

bool gp_process_has_mask(const struct gp_process *process, const cpu_set_t *wanted)
{
	cpu_set_t mask;

	return gp_process_mask(process, &mask) && CPU_EQUAL(&mask, wanted);
}

/* The kernel takes only a number, so that is shown to be this process's just before. */
static bool move_thread(const struct gp_process *process, const char *name, const cpu_set_t *from,
			const cpu_set_t *to)
{
	const pid_t thread = (pid_t)strtol(name, NULL, 10);
	cpu_set_t mask;

	return gp_root_access(&process->folder, F_OK, "task/%s", name) &&
	       sched_getaffinity(thread, sizeof(mask), &mask) == 0 && CPU_EQUAL(&mask, from) &&
	       sched_setaffinity(thread, sizeof(*to), to) == 0;
}

bool gp_process_move(const struct gp_process *process, const cpu_set_t *from, const cpu_set_t *to)
{
	unsigned passes = 0;

	for (bool moved = true; moved && passes < MOST_PASSES; passes += moved) {
		struct gp_listing threads;

		moved = false;
		gp_root_list(&process->folder, &threads, "task");
		for (size_t i = 0; i < threads.count; i++)
			moved |= move_thread(process, gp_listing_name(&threads, i), from, to);
		gp_listing_free(&threads);
	}
	return passes > 0;
}
