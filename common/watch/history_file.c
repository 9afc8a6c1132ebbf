#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/watch/history.h"

#define LIMIT_MS 2000

struct request {
	const struct gp_step_record *record;
	char *path;
};

static int open_folder(const char *path)
{
	const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
	const int fd = open(path, flags);

	if (fd >= 0 || errno != ENOENT || (mkdir(path, 0755) < 0 && errno != EEXIST))
		return fd;
	return open(path, flags);
}

/*
 * In a folder that users may write to, one of them could have put a file or link there. The
 * folder's owner is trusted, as a file server may map root to it.
 */
static bool is_ours(const struct stat *file, const struct stat *folder)
{
	const bool is_open_to_all = folder->st_mode & S_IWOTH;

	return S_ISREG(file->st_mode) &&
	       (!is_open_to_all || (file->st_nlink == 1 &&
				    (file->st_uid == geteuid() || file->st_uid == folder->st_uid)));
}

/* A full disk can leave a torn line, which must not cost the next one too. */
static bool ends_in_newline(int fd, const struct stat *file)
{
	char last = '\n';

	return file->st_size == 0 || pread(fd, &last, 1, file->st_size - 1) < 0 || last == '\n';
}

/* One write adds the line, so that steps which end together do not mix theirs. */
static bool append(struct gp_child *child, const void *input, void *result,
		   struct gpupod_error *error)
{
	const struct request *const request = input;
	char *const slash = strrchr(request->path, '/');
	struct gp_text line = {0};
	struct stat folder_status;
	struct stat status;

	(void)child;
	(void)result;
	gp_text_put(&line, "\n");
	gp_history_describe(request->record, &line);
	if (line.failed)
		return gp_fail_memory(error);
	*slash = '\0';

	const int folder = open_folder(slash == request->path ? "/" : request->path);
	*slash = '/';

	const int flags =
		O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	const int fd = folder < 0 ? -1 : openat(folder, slash + 1, flags, 0600);
	if (fd < 0 || fstat(folder, &folder_status) < 0 || fstat(fd, &status) < 0)
		return gp_fail(error, "%s: %s", request->path,
			       errno == ELOOP ? "it is a symbolic link" : strerror(errno));
	if (!is_ours(&status, &folder_status))
		return gp_fail(error, "%s is not a plain file of root's", request->path);

	const size_t start = ends_in_newline(fd, &status);
	errno = ENOSPC; /* which a short write does not set */
	/* A file server may refuse the data only when the file is closed. */
	return (write(fd, line.data + start, line.length - start) ==
			(ssize_t)(line.length - start) &&
		close(fd) == 0) ||
	       gp_fail(error, "%s: %s", request->path, strerror(errno));
}

bool gp_history_append(const struct gp_step_record *record, struct gpupod_error *error)
{
	const struct gp_scope *const scope = record->scope;
	struct gp_text path = {0};

	gp_config_expand_path(scope->config->node.history, record->ending->node, &path);

	const struct gp_child_work work = {
		.first = {.name = path.data, .limit_ms = LIMIT_MS},
		.run = append,
		.input = &(struct request){record, path.data},
		.stays_in_cgroups = true,
	};
	const bool added = path.failed ? gp_fail_memory(error)
				       : gp_child_run(scope->node->host, &work, NULL, NULL,
						      error) == GP_CHILD_DONE;

	gp_text_free(&path);
	return added;
}
