#include "common/os/detach.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/os/cgroup.h"

/*
 * After a signal such as SIGTERM the kernel drops SIGKILL, by which a stuck child is known.
 * Those of a crash do not have that effect, and must still end it.
 */
static void block_signals(void)
{
	sigset_t signals;

	sigfillset(&signals);
	sigdelset(&signals, SIGBUS);
	sigdelset(&signals, SIGFPE);
	sigdelset(&signals, SIGILL);
	sigdelset(&signals, SIGSEGV);
	sigprocmask(SIG_SETMASK, &signals, NULL);
}

void gp_detach(const struct gp_root *root, const char *name)
{
	block_signals();
	/* Under proctrack/pgid it is the process group that Slurm must be able to empty. */
	setpgid(0, 0);
	prctl(PR_SET_NAME, name);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (root)
		gp_cgroup_leave_job(root, 0);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

void gp_drop_streams(int kept)
{
	const int nowhere = open("/dev/null", O_RDWR);
	DIR *const open_files = opendir("/proc/self/fd");

	for (const struct dirent *entry; open_files && (entry = readdir(open_files));) {
		const int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd != kept && lseek(fd, 0, SEEK_CUR) < 0 && errno == ESPIPE)
			dup2(nowhere, fd);
	}
	if (open_files)
		closedir(open_files);
	/* Libraries may print. If the caller has closed these, they may be our own files by now. */
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) == 0)
			dup2(nowhere, fd);
	}
}

void gp_close_all_but(const int kept[], size_t count)
{
	DIR *const open_files = opendir("/proc/self/fd");

	for (const struct dirent *entry; open_files && (entry = readdir(open_files));) {
		const int fd = (int)strtol(entry->d_name, NULL, 10);
		bool stays = entry->d_name[0] == '.' || fd == dirfd(open_files);

		for (size_t i = 0; i < count; i++)
			stays |= fd == kept[i];
		if (!stays)
			close(fd);
	}
	if (open_files)
		closedir(open_files);
}
