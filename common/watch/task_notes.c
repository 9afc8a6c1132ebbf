#include "common/watch/task_notes.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#define MOST_FINDINGS 64
#define MOST_VALUE_BYTES 1024

/* Each variable is a digit for its origin, NAME=value and a NUL. Only pages in use cost memory. */
struct task {
	char variables[16384];
};

struct shared {
	_Atomic gp_mask gpus;
	atomic_bool has_findings;
	atomic_uint finding_count;
	struct gp_noted_finding findings[MOST_FINDINGS];
	struct task tasks[];
};

struct gp_task_notes {
	unsigned task_count;
	struct shared *shared;
};

static size_t size_of(const struct gp_task_notes *notes)
{
	return sizeof(struct shared) + notes->task_count * sizeof(struct task);
}

struct gp_task_notes *gp_task_notes_new(unsigned task_count)
{
	struct gp_task_notes *const notes = malloc(sizeof(*notes));

	if (!notes)
		return NULL;
	notes->task_count = task_count;
	notes->shared = mmap(NULL, size_of(notes), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (notes->shared != MAP_FAILED)
		return notes;
	free(notes);
	return NULL;
}

void gp_task_notes_free(struct gp_task_notes *notes)
{
	if (notes)
		munmap(notes->shared, size_of(notes));
	free(notes);
}

void gp_note_gpus(struct gp_task_notes *notes, gp_mask gpus)
{
	if (notes)
		notes->shared->gpus |= gpus;
}

void gp_note_variables(struct gp_task_notes *notes, unsigned rank, const struct gp_vars *vars)
{
	if (!notes || rank >= notes->task_count)
		return;

	char *place = notes->shared->tasks[rank].variables;
	size_t room = sizeof(struct task);

	for (size_t i = 0; i < vars->count; i++) {
		const struct gp_var *const var = &vars->items[i];
		const size_t size = (size_t)snprintf(place, room, "%d%s=%.*s", var->origin,
						     var->name, MOST_VALUE_BYTES, var->value) +
				    1;

		if (size >= room) {
			*place = '\0';
			continue;
		}
		place += size;
		room -= size;
	}
}

void gp_note_findings(struct gp_task_notes *notes, const struct gp_findings *findings)
{
	if (!notes || notes->task_count == 0 || findings->count == 0 ||
	    atomic_exchange(&notes->shared->has_findings, true))
		return;
	for (size_t i = 0; i < MIN(findings->count, MOST_FINDINGS); i++) {
		const struct gp_finding *const finding = &findings->items[i];
		struct gp_noted_finding *const noted = &notes->shared->findings[i];

		noted->status = finding->cause->status;
		gp_copy_string(noted->check, sizeof(noted->check), finding->check);
		memcpy(noted->subject, finding->subject, sizeof(noted->subject));
		memcpy(noted->detail, finding->detail, sizeof(noted->detail));
		notes->shared->finding_count++;
	}
}

gp_mask gp_noted_gpus(const struct gp_task_notes *notes)
{
	return notes->shared->gpus;
}

unsigned gp_noted_task_count(const struct gp_task_notes *notes)
{
	return notes->task_count;
}

void gp_noted_variables(const struct gp_task_notes *notes, unsigned rank, struct gp_vars *vars)
{
	const char *const text = notes->shared->tasks[rank].variables;

	for (size_t start = 0; start < sizeof(struct task) && text[start];) {
		/* The copy cannot change while it is parsed. */
		char *const copy = strndup(text + start, sizeof(struct task) - start);
		char *value = copy;

		if (!copy) {
			vars->failed = true;
			return;
		}
		start += strlen(copy) + 1;
		strsep(&value, "=");
		if (value && *copy >= '0' && *copy <= '0' + GP_FROM_NODES_NCCL_CONF)
			gp_vars_set(vars, copy + 1, value, (enum gp_origin)(*copy - '0'));
		free(copy);
	}
}

bool gp_noted_finding(const struct gp_task_notes *notes, unsigned index,
		      struct gp_noted_finding *finding)
{
	if (index >= MOST_FINDINGS || index >= notes->shared->finding_count)
		return false;
	*finding = notes->shared->findings[index];
	finding->check[sizeof(finding->check) - 1] = '\0';
	finding->subject[sizeof(finding->subject) - 1] = '\0';
	finding->detail[sizeof(finding->detail) - 1] = '\0';
	return (unsigned)finding->status <= GPUPOD_SKIPPED;
}
