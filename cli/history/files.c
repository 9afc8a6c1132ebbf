#include "cli/history/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/history/memory.h"
#include "common/config/config.h"

#define ROTATED "?([-._][0-9]*([-._0-9]))"
#define OTHER_COMPRESSION ".@(bz2|lz4|lzo|lzma|xz|zst|Z)"

/* glob() passes no context to its handler of errors. */
static struct gp_scan *globbing;

static int note_folder(const char *path, int cause)
{
	if (cause != ENOENT && cause != ENOTDIR)
		gp_scan_note_unread(globbing, path, strerror(cause));
	return 0;
}

static const char *pattern_of(const char *path)
{
	struct gp_text escaped = {0};
	struct gp_text pattern = {0};
	struct stat status;

	for (const char *at = path; *at; at++) {
		/* Only a configured path is sure to have no other percent sign. */
		if (*at == '%' && (at[1] == '%' || at[1] == 'n'))
			gp_text_append(&escaped, at++, 1);
		else if (strchr("%*?[]()\\", *at))
			gp_text_put(&escaped, *at == '%' ? "%" : "\\");
		gp_text_append(&escaped, at, 1);
	}
	gp_config_expand_path(gp_intern_text(&escaped), "*", &pattern);
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		gp_text_put(&pattern, path[strlen(path) - 1] == '/' ? "*" : "/*");
	return gp_intern_text(&pattern);
}

static void scan_file(struct gp_scan *scan, const char *path)
{
	struct stat status;

	if (fnmatch("*" OTHER_COMPRESSION, path, FNM_EXTMATCH) == 0) {
		gp_scan_note_unread(scan, path, "it is compressed, and not with gzip");
		return;
	}
	/* Opening a device could have effects, and reading a pipe might never end. */
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		if (!S_ISDIR(status.st_mode))
			gp_scan_note_unread(scan, path, "it is not a plain file");
		return;
	}

	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		gp_scan_note_unread(scan, path, strerror(errno));
	else
		gp_scan_file(scan, fd, path);
}

void gp_scan_path(struct gp_scan *scan, const char *path)
{
	if (strcmp(path, "-") == 0) {
		gp_scan_file(scan, STDIN_FILENO, "standard input");
		return;
	}

	const char *const pattern = pattern_of(path);
	const char *const names = gp_internf("%s" ROTATED "?(.gz|" OTHER_COMPRESSION ")", pattern);
	glob_t found = {0};
	const size_t tried = scan->files_read + scan->unread.count;

	globbing = scan;
	if (glob(gp_internf("%s*", pattern), 0, note_folder, &found) == GLOB_NOSPACE)
		gp_needed(NULL);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *const name = basename(found.gl_pathv[i]);

		/* glibc lets no optional part be absent after a final star. */
		if (fnmatch(basename(pattern), name, 0) == 0 ||
		    fnmatch(basename(names), name, FNM_EXTMATCH) == 0)
			scan_file(scan, found.gl_pathv[i]);
	}
	globfree(&found);
	if (scan->files_read + scan->unread.count == tried)
		gp_scan_note_unread(scan, path, "there is no such file");
}
