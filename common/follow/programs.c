#include "common/follow/programs.h"

#include <limits.h>
#include <stdio.h>

#include "common/base/file.h"
#include "common/base/strings.h"
#include "common/base/words.h"
#include "common/config/launchers.h"

static const char wrappers[] =
	"sh,ash,bash,csh,dash,fish,ksh,mksh,tcsh,zsh,"
	"chroot,chrt,env,flock,ionice,nice,nohup,prlimit,setsid,stdbuf,time,timeout,unshare,xargs,"
	"apptainer,singularity,starter,starter-suid,enroot,enroot-switchroot,ch-run,shifter,bwrap,"
	"conda,mamba,micromamba,pixi,poetry,uv,"
	"gdb,ltrace,ncu,nsys,perf,strace,gpupod";

static bool read_command(const struct gp_process *process, struct gp_strings *command)
{
	return gp_strings_read(process->folder.fd, "cmdline", command);
}

/* The script or module that Python or Perl runs; or "". */
static const char *script_of(char *const command[])
{
	if (!gp_starts_with_any(basename(command[0]), "python,perl"))
		return "";
	for (size_t i = 1; command[i]; i++) {
		if (command[i][0] != '-')
			return command[i];
	}
	return "";
}

static bool may_run_numactl(const struct gp_process *process, const char *script)
{
	char path[PATH_MAX];

	return *script &&
	       snprintf(path, sizeof(path), "%s/%s", *script == '/' ? "root" : "cwd", script) <
		       (int)sizeof(path) &&
	       gp_file_mentions(process->folder.fd, path, "numactl");
}

bool gp_is_wrapper(const struct gp_process *process)
{
	struct gp_strings command;
	char file[PATH_MAX];

	if (!read_command(process, &command))
		return true;

	const bool wraps = !gp_root_link(&process->folder, file, sizeof(file), "exe") ||
			   gp_list_contains(wrappers, basename(file)) ||
			   gp_list_contains(wrappers, basename(command.items[0])) ||
			   gp_list_contains(wrappers, basename(script_of(command.items))) ||
			   gp_command_sets_mask(command.items) ||
			   may_run_numactl(process, script_of(command.items));
	gp_strings_free(&command);
	return wraps;
}

bool gp_run_same_script(const struct gp_process *a, const struct gp_process *b)
{
	struct gp_strings first = {0};
	struct gp_strings second = {0};
	const bool same =
		read_command(a, &first) && read_command(b, &second) && *script_of(first.items) &&
		strcmp(basename(script_of(first.items)), basename(script_of(second.items))) == 0;

	gp_strings_free(&first);
	gp_strings_free(&second);
	return same;
}
