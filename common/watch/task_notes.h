/*
 * What only a step's tasks know: its GPUs, their variables and the checks' findings. They leave it
 * in shared memory for the launcher. They run as the user, so the launcher takes it only as text.
 */
#ifndef GPUPOD_WATCH_TASK_NOTES_H
#define GPUPOD_WATCH_TASK_NOTES_H

#include "common/base/array.h"
#include "common/base/vars.h"
#include "common/health/findings.h"

struct gp_task_notes;

/* Call it before the tasks fork. With no `task_count`, only the GPUs are kept. */
struct gp_task_notes *gp_task_notes_new(unsigned task_count);
void gp_task_notes_free(struct gp_task_notes *notes);

/* In a task. `notes` may be NULL. What does not fit is left out, and a long value is cut. */
void gp_note_gpus(struct gp_task_notes *notes, gp_mask gpus);
void gp_note_variables(struct gp_task_notes *notes, unsigned rank, const struct gp_vars *vars);

/* The first task that has findings speaks for all. */
void gp_note_findings(struct gp_task_notes *notes, const struct gp_findings *findings);

/* In the launcher, once the tasks have ended. */
gp_mask gp_noted_gpus(const struct gp_task_notes *notes);
unsigned gp_noted_task_count(const struct gp_task_notes *notes);

/* Adds none if the task was not placed. */
void gp_noted_variables(const struct gp_task_notes *notes, unsigned rank, struct gp_vars *vars);

struct gp_noted_finding {
	enum gpupod_status status;
	char check[32];
	char subject[sizeof(((struct gp_finding *)0)->subject)];
	char detail[sizeof(((struct gp_finding *)0)->detail)];
};

/* Copies the finding at `index`, or returns false after the last. */
bool gp_noted_finding(const struct gp_task_notes *notes, unsigned index,
		      struct gp_noted_finding *finding);

#endif
