#include "spank/command.h"

#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "common/base/strings.h"
#include "common/base/words.h"
#include "common/config/launchers.h"

static bool names_a_binding(const char *words)
{
	for (struct gp_span word; gp_list_next(&words, &word);) {
		if (!gp_list_holds("q,quiet,v,verbose", word))
			return true;
	}
	return false;
}

/*
 * Whether an option that starts like one of `starts` has such a value. Slurm takes any start of an
 * option that is unique. The program's own words may match too.
 */
static bool has_option(char *const command[], const char *starts,
		       bool (*matches)(const char *value))
{
	for (size_t i = 0; command[i]; i++) {
		const char *const word = command[i];

		if (!gp_starts_with_any(word, starts))
			continue;

		const char *const joined = word[1] == '-' ? word + strcspn(word, "=") : word + 2;
		if (matches(*joined ? joined + (*joined == '=') : command[i + 1]))
			return true;
	}
	return false;
}

static bool gives_binding(char *const command[])
{
	return has_option(command, "--cpu-b,--cpu_b", names_a_binding) ||
	       names_a_binding(getenv("SLURM_CPU_BIND"));
}

static bool counts_none(const char *value)
{
	const char *const colon = value ? strrchr(value, ':') : NULL;

	return value &&
	       (strcasecmp(value, "none") == 0 || strcmp(colon ? colon + 1 : value, "0") == 0);
}

static bool declines_gpus(char *const command[])
{
	return has_option(command, "--gres,--gpus,-G", counts_none) ||
	       counts_none(getenv("SLURM_GRES"));
}

static bool has_any(char *const command[], const char *starts)
{
	for (size_t i = 0; command[i]; i++) {
		if (gp_starts_with_any(command[i], starts))
			return true;
	}
	return false;
}

static bool implies_binding(char *const command[])
{
	return has_any(command, "--ntasks-per-s,--ntasks-per-c,--hi,--threads-,--extra-n,-B") ||
	       getenv("SLURM_HINT") || getenv("SLURM_NTASKS_PER_CORE") ||
	       getenv("SLURM_THREADS_PER_CORE");
}

/* With a value, as in --exclusive=user, the job's nodes are not all its own. */
static bool needs_exclusive_mark(char *const command[])
{
	return strcmp(basename(command[0]), "sbatch") != 0 && has_any(command, "--exclus") &&
	       !has_any(command, "--exclusive=");
}

static void set(const char *name, const char *value)
{
	if (value)
		setenv(name, value, 1);
	else
		unsetenv(name);
}

void gp_command_describe(bool is_srun)
{
	struct gp_strings own;

	if (!gp_strings_read(AT_FDCWD, "/proc/self/cmdline", &own))
		return;
	set(GP_CPU_BIND_VARIABLE, !is_srun                     ? NULL
				  : gives_binding(own.items)   ? GP_CPU_BIND_GIVEN
				  : implies_binding(own.items) ? GP_CPU_BIND_IMPLIED
							       : NULL);
	set(GP_NO_GPUS_VARIABLE, is_srun && declines_gpus(own.items) ? "1" : NULL);
	/* Open MPI 5 starts its daemons through srun, and its options show nowhere on their nodes.
	 */
	set(GP_RANKS_BOUND_VARIABLE, is_srun && gp_binds_ranks(getppid()) ? "1" : NULL);
	/* Within a job, srun's option means something else. */
	if (!is_srun || !(getenv("SLURM_JOB_ID") || has_any(own.items, "--jobid")))
		set(GP_EXCLUSIVE_VARIABLE, needs_exclusive_mark(own.items) ? "1" : NULL);
	gp_strings_free(&own);
}
