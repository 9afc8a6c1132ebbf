#include "common/profile/env_script.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/base/words.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* What the next word is, given those before it in its command. */
enum role {
	FIRST_WORD,
	EXPORTED_NAME,
	UNSET_NAME,
	ARGUMENT,
};

struct parser {
	struct gp_env_script *script;
	const char *at;
	enum role role;
	unsigned depth;    /* of functions, conditions and loops */
	bool chained;      /* the command follows &&, || or | */
	char here_end[64]; /* the word that ends a here-document, which starts on the next line */
	struct gp_vars uncertain; /* set somewhere that may or may not run */

	/* The word being read. */
	struct gp_text word;
	bool computed; /* a part of it would take a shell */
};

static void skip_substitution(struct parser *parser, char open, char close)
{
	unsigned depth = 1;

	for (parser->at++; *parser->at && depth > 0; parser->at++) {
		if (*parser->at == close)
			depth--;
		else if (*parser->at == open)
			depth++;
	}
	parser->computed = true;
}

/* After a '$'. Only $NAME and ${NAME} of a settled variable have a value. */
static void read_expansion(struct parser *parser)
{
	const bool braced = *parser->at == '{';
	const char *const start = parser->at + braced;
	const size_t length = strspn(start, NAME_LETTERS);

	if (*parser->at == '(' || (braced && start[length] != '}')) {
		skip_substitution(parser, *parser->at, braced ? '}' : ')');
		return;
	}

	char *const name = strndup(start, length);
	const struct gp_var *const known =
		name ? gp_vars_find(&parser->script->values, name) : NULL;

	parser->word.failed |= !name;
	free(name);
	parser->at = start + length + braced;
	if (known && parser->word.length <= GP_SCRIPT_MAX_VALUE)
		gp_text_append(&parser->word, known->value, strlen(known->value));
	else
		parser->computed = true;
}

/* After a backslash. Inside double quotes it escapes only a few characters. */
static void read_escape(struct parser *parser, bool quoted)
{
	if (!*parser->at || (quoted && !strchr("$`\"\\\n", *parser->at)))
		gp_text_append(&parser->word, "\\", 1);
	else if (*parser->at++ != '\n')
		gp_text_append(&parser->word, parser->at - 1, 1);
}

/* Returns false if a quote is never closed. */
static bool read_word(struct parser *parser)
{
	char quote = '\0';

	gp_text_free(&parser->word);
	parser->computed = false;
	if (strncmp(parser->at, "<<", 2) == 0) {
		/* Blanks may stand between this operator and its word. */
		const size_t length = strspn(parser->at, "<-");

		gp_text_append(&parser->word, parser->at, length);
		parser->at += length + strspn(parser->at + length, " \t");
	}
	while (*parser->at && (quote || !strchr(" \t\r\n;&|", *parser->at))) {
		const char letter = *parser->at++;

		if (letter == quote) {
			quote = '\0';
		} else if (!quote && (letter == '"' || letter == '\'')) {
			quote = letter;
		} else if (quote == '\'' || !strchr("\\$`", letter)) {
			gp_text_append(&parser->word, &letter, 1);
		} else if (letter == '\\') {
			read_escape(parser, quote);
		} else if (letter == '$') {
			read_expansion(parser);
		} else {
			parser->at--;
			skip_substitution(parser, '`', '`');
		}
	}
	parser->computed |= parser->word.length > GP_SCRIPT_MAX_VALUE;
	return !quote;
}

static void mark(struct gp_vars *names, const char *name)
{
	gp_vars_set(names, name, "", GP_FROM_PROFILE);
}

/* `value` is NULL to unset it. */
static void assign(struct parser *parser, const char *name, const char *value)
{
	struct gp_env_script *const script = parser->script;

	gp_vars_remove(&script->values, name);
	gp_vars_remove(&script->unset, name);
	if (parser->depth > 0 || parser->chained)
		mark(&parser->uncertain, name);
	if (parser->computed || gp_vars_find(&parser->uncertain, name))
		return;
	if (value) {
		gp_vars_set(&script->values, name, value, GP_FROM_PROFILE);
	} else {
		gp_vars_remove(&script->exported, name);
		mark(&script->unset, name);
	}
}

/* Takes NAME=value, or the NAME of an export or unset. Returns false for any other word. */
static bool take_variable(struct parser *parser, char *word)
{
	char *const end = word + strspn(word, NAME_LETTERS);
	const bool appends = strncmp(end, "+=", 2) == 0;
	const bool assigns = *end == '=' || appends;

	if (end == word || (!assigns && (*end || parser->role == FIRST_WORD)))
		return false;
	*end = '\0';
	parser->computed |= appends;
	if (parser->role == EXPORTED_NAME)
		mark(&parser->script->exported, word);
	if (assigns || parser->role == UNSET_NAME)
		assign(parser, word, assigns ? end + 1 : NULL);
	return true;
}

static void take_word(struct parser *parser, char *word)
{
	const size_t length = strlen(word);
	const bool first = parser->role == FIRST_WORD;

	if (strncmp(word, "<<", 2) == 0 && word[2] != '<') {
		gp_copy_string(parser->here_end, sizeof(parser->here_end),
			       word + strspn(word, "<-"));
	} else if (strcmp(word, "{") == 0 ||
		   (length >= 3 && strcmp(word + length - 3, "(){") == 0) ||
		   (first && gp_list_contains("if case for while until (", word))) {
		parser->depth++;
		parser->role = FIRST_WORD;
	} else if (parser->role == ARGUMENT || take_variable(parser, word) || !first) {
		return;
	} else if (gp_list_contains("fi esac done } )", word)) {
		parser->depth -= parser->depth > 0;
	} else if (strcmp(word, "export") == 0) {
		parser->role = EXPORTED_NAME;
	} else if (strcmp(word, "unset") == 0) {
		parser->role = UNSET_NAME;
	} else if (!gp_list_contains("then else elif do", word) &&
		   (length == 0 || word[length - 1] != ')')) {
		parser->role = ARGUMENT;
	}
}

/* At the end of a line. Moves to the end of the here-document that it opened, if any. */
static void skip_here_document(struct parser *parser)
{
	while (*parser->here_end && *parser->at) {
		const char *const line = parser->at + 1 + strspn(parser->at + 1, "\t");

		parser->at = line + strcspn(line, "\n");
		if (gp_span_equals((struct gp_span){line, strcspn(line, "\r\n")}, parser->here_end))
			*parser->here_end = '\0';
	}
}

/* Moves past blanks, comments and the ends of commands. Returns false at the end of the text. */
static bool find_word(struct parser *parser)
{
	bool continued = false;

	for (;; parser->at++) {
		if (*parser->at == '#')
			parser->at += strcspn(parser->at, "\n");
		if (*parser->at == '\n')
			skip_here_document(parser);
		if (parser->at[0] == '\\' && parser->at[1] == '\n') {
			parser->at++;
		} else if (!*parser->at || !strchr(" \t\r\n;&|", *parser->at)) {
			return *parser->at != '\0';
		} else if (strchr("\n;&|", *parser->at)) {
			continued |= *parser->at == '&' || *parser->at == '|';
			parser->chained = continued;
			parser->role = FIRST_WORD;
		}
	}
}

/* Returns the cause of a failure, and leaves `parser->at` on its line. */
static const char *read_words(struct parser *parser)
{
	const struct gp_env_script *const script = parser->script;
	const struct gp_vars *const lists[] = {&script->values, &script->exported, &script->unset,
					       &parser->uncertain};

	while (find_word(parser)) {
		const char *const start = parser->at;

		if (!read_word(parser)) {
			parser->at = start;
			return "a quote is never closed";
		}
		if (parser->word.length > 0 && !parser->word.failed)
			take_word(parser, parser->word.data);
		else if (parser->role == FIRST_WORD)
			parser->role = ARGUMENT;
		for (size_t i = 0; i < GP_LENGTH(lists); i++) {
			if (lists[i]->failed || parser->word.failed)
				return "out of memory";
			if (lists[i]->count > GP_MAX_FILE_VARS)
				return "too many variables";
		}
	}
	return NULL;
}

bool gp_env_script_read(struct gp_env_script *script, const char *name, const char *text,
			size_t length, struct gpupod_error *error)
{
	struct parser parser = {.script = script, .at = text};
	const char *cause = read_words(&parser);
	unsigned line = 1;

	gp_text_free(&parser.word);
	gp_vars_free(&parser.uncertain);
	if (!cause && parser.at != text + length)
		cause = "holds a NUL byte";
	if (!cause)
		return true;
	for (const char *at = text; at < parser.at; at++)
		line += *at == '\n';
	return gp_fail(error, "%s:%u: %s", name, line, cause);
}

void gp_env_script_free(struct gp_env_script *script)
{
	gp_vars_free(&script->values);
	gp_vars_free(&script->exported);
	gp_vars_free(&script->unset);
}
