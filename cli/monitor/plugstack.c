#include "cli/monitor/plugstack.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>

#include "common/base/file.h"

#define PLUGIN "spank_gpupod.so"
#define BLANKS " \t"
#define MOST_BYTES (1 << 20)
#define DEEPEST 16

enum outcome {
	ABSENT,
	FOUND,
	FAILED,
};

struct search {
	char *arguments;
	size_t size;
	struct gpupod_error *error;
};

static enum outcome search_file(const struct search *search, const char *path, unsigned depth);

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
static enum outcome search_included(const struct search *search, const char *includer,
				    const char *pattern, unsigned depth)
{
	const int folder = *pattern == '/' ? 0 : (int)(basename(includer) - includer);
	enum outcome outcome = ABSENT;
	struct gp_text whole = {0};
	glob_t files = {0};

	gp_text_add(&whole, "%.*s%s", folder, includer, pattern);
	glob(gp_text_string(&whole), 0, NULL, &files);
	for (size_t i = 0; outcome == ABSENT && i < files.gl_pathc; i++)
		outcome = search_file(search, files.gl_pathv[i], depth + 1);
	globfree(&files);
	gp_text_free(&whole);
	return outcome;
}

// NOLINTNEXTLINE(misc-no-recursion)
static enum outcome search_line(const struct search *search, const char *path, char *line,
				unsigned depth)
{
	char *rest = NULL;
	const char *const keyword = strtok_r(strsep(&line, "#"), BLANKS, &rest);
	const char *const name = keyword ? strtok_r(NULL, BLANKS, &rest) : NULL;

	if (!name)
		return ABSENT;
	if (strcmp(keyword, "include") == 0)
		return search_included(search, path, name, depth);
	if ((strcmp(keyword, "required") != 0 && strcmp(keyword, "optional") != 0) ||
	    strcmp(basename(name), PLUGIN) != 0)
		return ABSENT;
	if (gp_copy_string(search->arguments, search->size, rest ? rest : ""))
		return FOUND;
	gp_fail(search->error, "%s: the line of " PLUGIN " is too long", path);
	return FAILED;
}

// NOLINTNEXTLINE(misc-no-recursion)
static enum outcome search_file(const struct search *search, const char *path, unsigned depth)
{
	enum outcome outcome = ABSENT;
	struct gp_text text = {0};

	if (depth > DEEPEST) {
		gp_fail(search->error, "%s: includes are nested more than %d deep", path, DEEPEST);
		return FAILED;
	}
	/* Slurm finds no line in a folder or in /dev/null. */
	if (!gp_file_read(AT_FDCWD, path, MOST_BYTES, &text, search->error) && errno != ENOENT &&
	    errno != EISDIR && errno != ESPIPE)
		outcome = FAILED;
	for (char *rest = text.data, *line; outcome == ABSENT && (line = strsep(&rest, "\n"));)
		outcome = search_line(search, path, line, depth);
	gp_text_free(&text);
	return outcome;
}

bool gp_plugstack_arguments(const char *path, char *arguments, size_t size,
			    struct gpupod_error *error)
{
	*arguments = '\0';
	return search_file(&(struct search){arguments, size, error}, path, 0) != FAILED;
}
