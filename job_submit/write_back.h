/* Writing a verdict back. On false, memory ran out: the job is half changed and must be refused. */
#ifndef GPUPOD_WRITE_BACK_H
#define GPUPOD_WRITE_BACK_H

#include "job_submit/verdict.h"

/* The variable from which the SPANK plugin prints a batch job's notes in its output. */
#define GP_SUBMIT_NOTE_VARIABLE "GPUPOD_SUBMIT_NOTE"

/* `request` points into `job`, and is of no use afterwards. */
bool gp_write_back(const struct gp_request *request, const struct gp_verdict *verdict,
		   job_desc_msg_t *job);

/* Leaves `notes`, which may be empty, in a batch job's environment, in place of inherited ones. */
bool gp_write_back_notes(const struct gp_text *notes, job_desc_msg_t *job);

/* Leaves a number where Slurm keeps it with the job, and no update can change it. */
bool gp_write_back_mark(const char *assignment, uint32_t number, job_desc_msg_t *job);

/* Replaces the GPUs in a TRES string by `count` of them, or by none. */
bool gp_write_back_gpus(char **field, struct gp_span type, uint32_t count);

/* Adds `text` to the message for the user, which may hold an earlier plugin's. */
bool gp_write_back_message(const struct gp_text *text, char **message);

#endif
