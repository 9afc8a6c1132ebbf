/* What the user is told. */
#ifndef GPUPOD_MESSAGE_H
#define GPUPOD_MESSAGE_H

#include "job_submit/verdict.h"

/* Appends the refusal or the notes, if any, as lines without a final newline. */
void gp_message(const struct gp_request *request, const struct gp_verdict *verdict,
		struct gp_text *text);

/* Appends what was asked, such as "4 a100 GPUs per node on 2 nodes". */
void gp_message_request(const struct gp_request *request, struct gp_text *text);

/* Appends the start of something that a user wrote, with '?' for what could break a quotation. */
void gp_message_echo(struct gp_span written, struct gp_text *text);

#endif
