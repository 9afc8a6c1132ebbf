#include "job_submit/rules.h"

#include <errno.h>

#include "cluster/slurm_abi.h"

#define REFUSAL_ROW(name, rule, code, words) [name] = {rule, code, words},
#define NOTE_ROW(name, words) [name] = (words),

static const struct {
	enum gp_rule rule;
	int code;
	const char *words;
} refusals[] = {[GP_ACCEPTED] = {GP_RULE_NONE, SLURM_SUCCESS, ""}, GP_REFUSALS(REFUSAL_ROW)};

static const char *const notes[] = {GP_NOTES(NOTE_ROW)};

enum gp_rule gp_refusal_rule(enum gp_refusal refusal)
{
	return refusals[refusal].rule;
}

int gp_refusal_code(enum gp_refusal refusal)
{
	return refusals[refusal].code;
}

const char *gp_refusal_words(enum gp_refusal refusal)
{
	return refusals[refusal].words;
}

const char *gp_note_words(enum gp_note note)
{
	return notes[note];
}
