#include "job_submit/constraint.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define OPERATORS "&,|"

enum level {
	TOP,
	BRACKETS,
	PARENTHESES,
};

struct parser {
	const char *at;
	const char *end;
	const struct gp_config *config;
	const char *features; /* of the node that it is tried on, or NULL */
	struct gp_constraint *result;
	bool had_brackets;
};

struct term {
	gp_mask named;
	gp_mask implied;
	bool met;
};

static struct term read_sequence(struct parser *parser, enum level level);

static void fail(struct parser *parser, const char *fault)
{
	if (!parser->result->fault)
		parser->result->fault = fault;
	parser->at = parser->end;
}

static bool take(struct parser *parser, char expected)
{
	const bool found = parser->at < parser->end && *parser->at == expected;

	parser->at += found;
	return found;
}

static struct term read_feature(struct parser *parser)
{
	const struct gp_span name = {parser->at, strcspn(parser->at, OPERATORS "*()[] \t\r\n")};
	gp_mask pod = 0;

	if (name.length == 0)
		fail(parser, isspace((unsigned char)*parser->at) ? "it has a blank inside"
								 : "a feature is missing");
	else
		parser->at += name.length;
	for (unsigned i = 0; i < parser->config->pod_count && !pod; i++)
		pod = gp_span_equals(name, parser->config->pods[i].name) ? gp_bit(i) : 0;
	parser->result->named |= pod;
	parser->result->names_others |= !pod;
	return (struct term){pod, pod, gp_list_holds(parser->features, name)};
}

/* NOLINTNEXTLINE(misc-no-recursion): the grammar has three levels */
static struct term read_group(struct parser *parser, enum level outer, enum level inner)
{
	if (inner <= outer || (inner == BRACKETS && parser->had_brackets)) {
		fail(parser, inner == BRACKETS ? "brackets can stand only once, outside parentheses"
					       : "parentheses cannot be nested");
		return (struct term){0};
	}
	parser->result->only_ors = false;
	parser->had_brackets |= inner == BRACKETS;
	parser->result->overrides_left |= outer == BRACKETS;

	const struct term term = read_sequence(parser, inner);
	if (!take(parser, inner == BRACKETS ? ']' : ')'))
		fail(parser, inner == BRACKETS ? "a ']' is missing" : "a ')' is missing");
	return term;
}

static void read_count(struct parser *parser, enum level level)
{
	uint64_t count = 0;

	for (; parser->at < parser->end && isdigit((unsigned char)*parser->at); parser->at++)
		count = MIN(count * 10 + (uint64_t)(*parser->at - '0'), UINT32_MAX);
	if (count == 0 || level == PARENTHESES)
		fail(parser, "'*' needs a count above 0, outside parentheses");
	parser->result->nodes = (uint32_t)MIN(parser->result->nodes + count, UINT32_MAX);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static struct term read_term(struct parser *parser, enum level level)
{
	const struct term term = take(parser, '(')   ? read_group(parser, level, PARENTHESES)
				 : take(parser, '[') ? read_group(parser, level, BRACKETS)
						     : read_feature(parser);

	if (!take(parser, '*'))
		return term;
	read_count(parser, level);
	parser->result->only_ors = false;
	parser->result->counted |= term.named;
	return (struct term){.named = term.named, .met = term.met};
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static struct term read_sequence(struct parser *parser, enum level level)
{
	struct term term = read_term(parser, level);

	for (;;) {
		const bool either = take(parser, '|');

		if (!either && !take(parser, '&') && !take(parser, ','))
			break;
		if (parser->at == parser->end)
			break;

		const struct term next = read_term(parser, level);
		term.named |= next.named;
		term.implied = either ? term.implied & next.implied : term.implied | next.implied;
		/* Each counted term has nodes of its own. */
		term.met = either || parser->result->nodes ? term.met || next.met
							   : term.met && next.met;
		parser->result->only_ands &= !either;
		parser->result->only_ors &= either;
	}
	if (parser->at < parser->end && isspace((unsigned char)*parser->at))
		fail(parser, "it has a blank inside");
	return term;
}

void gp_constraint_read(const char *text, const struct gp_config *config,
			struct gp_constraint *constraint)
{
	*constraint = (struct gp_constraint){.text = {"", 0}, .only_ands = true, .only_ors = true};
	if (!text)
		return;
	constraint->text = gp_trimmed(text);
	constraint->padded = text[constraint->text.length] != '\0';
	if (constraint->text.length == 0)
		return;

	struct parser parser = {
		.at = constraint->text.start,
		.end = constraint->text.start + constraint->text.length,
		.config = config,
		.result = constraint,
	};
	const gp_mask implied = read_sequence(&parser, TOP).implied;

	if (parser.at < parser.end)
		fail(&parser, strchr(")]", *parser.at) ? "it closes more than it opens"
						       : "'&' or '|' is missing");
	constraint->implied = constraint->fault ? 0 : implied;
}

bool gp_constraint_is_met(const struct gp_constraint *constraint, const char *features)
{
	static const struct gp_config no_pods;
	struct gp_constraint scratch = {0};
	struct parser parser = {
		.at = constraint->text.start,
		.end = constraint->text.start + constraint->text.length,
		.config = &no_pods,
		.features = features,
		.result = &scratch,
	};

	return !constraint->text.length || constraint->fault || read_sequence(&parser, TOP).met;
}

struct gp_span gp_constraint_stem(const struct gp_constraint *constraint)
{
	struct gp_span stem = constraint->text;

	if (stem.length > 0 && strchr(OPERATORS, stem.start[stem.length - 1]))
		stem.length--;
	return stem;
}
