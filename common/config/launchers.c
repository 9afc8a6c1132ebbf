#include "common/config/launchers.h"

#include <fcntl.h>
#include <stdio.h>

#include "common/base/file.h"
#include "common/base/strings.h"
#include "common/base/words.h"
#include "common/config/options.h"

/* The end of a parameter's name in every version of Open MPI. */
#define BINDING_KEY "_binding_policy"

struct convention {
	enum gp_launcher launcher;
	const char *rank;
	const char *count;
};

/* PyTorch's come first, since torchrun may itself have been started by mpirun. */
static const struct convention conventions[] = {
	{GP_PYTORCH, "LOCAL_RANK", "LOCAL_WORLD_SIZE"},
	{GP_PYTORCH, "LOCAL_RANK", "LOCAL_SIZE"},
	{GP_OPEN_MPI, GP_OPEN_MPI_RANK, "OMPI_COMM_WORLD_LOCAL_SIZE"},
	{GP_OTHER_MPI, "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
	{GP_OTHER_MPI, "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
};

/* pyxis sets LOCAL_RANK from Slurm's rank in PyTorch's images, and scripts set it from MPI's. */
static bool may_be_a_copy(char *const environment[], const char *name, const char *other)
{
	const unsigned number = gp_environment_number(environment, name);

	return number == 0 || number == gp_environment_number(environment, "SLURM_LOCALID") ||
	       number == gp_environment_number(environment, other);
}

static const struct convention *find_convention(char *const environment[])
{
	const struct convention *bare = NULL;

	for (size_t i = 0; i < GP_LENGTH(conventions); i++) {
		const struct convention *const each = &conventions[i];

		if (!gp_environment_get(environment, each->rank))
			continue;
		if (bare && bare->launcher != each->launcher &&
		    !may_be_a_copy(environment, bare->rank, each->rank))
			break;
		if (gp_environment_get(environment, each->count))
			return each;
		bare = bare ? bare : each;
	}
	return bare;
}

static bool read_number(char *const environment[], const char *name, unsigned least, unsigned most,
			unsigned *number, struct gpupod_error *error)
{
	const char *const value = gp_environment_get(environment, name);
	uint64_t parsed = 0;

	if (value && !gp_parse_number(gp_trimmed(value), least, most, &parsed, error))
		return gp_fail(error, "%s: %s", name, error->message);
	*number = (unsigned)parsed;
	return true;
}

bool gp_rank_read(char *const environment[], struct gp_rank *rank, struct gpupod_error *error)
{
	const struct convention *const convention = find_convention(environment);
	unsigned number = 0;
	unsigned count = 0;

	*rank = (struct gp_rank){0};
	if (!convention)
		return true;
	if (!read_number(environment, convention->count, 1, GP_MAX_TASKS, &count, error) ||
	    !read_number(environment, convention->rank, 0, (count ? count : GP_MAX_TASKS) - 1,
			 &number, error))
		return false;
	*rank = (struct gp_rank){convention->launcher, number, count};
	return true;
}

bool gp_rank_equals(struct gp_rank a, struct gp_rank b)
{
	return a.launcher == b.launcher && a.number == b.number && a.count == b.count;
}

bool gp_command_sets_mask(char *const command[])
{
	for (size_t i = 0; command[i]; i++) {
		if (gp_list_contains("numactl,taskset,hwloc-bind,likwid-pin", basename(command[i])))
			return true;
	}
	return false;
}

/* Any other mapping only implies a binding. */
static bool mapping_names_cpus(const char *mapping)
{
	return mapping && (strcasestr(mapping, ":pe=") || strcasestr(mapping, "pe-list=") ||
			   strcasestr(mapping, "rankfile"));
}

static bool command_binds_ranks(char *const command[])
{
	static const char options[] = "bind-to,bindto,cpu-set,cpu-list,cpus-per-,rankfile";
	static const char files[] = "-rf,--rf,-am,--am,-app,--app,-tune,--tune";

	if (!gp_starts_with_any(basename(command[0]), "mpirun,mpiexec,orterun,prterun"))
		return false;
	for (size_t i = 1; command[i]; i++) {
		const char *const word = command[i];

		if ((*word == '-' && gp_starts_with_any(word + strspn(word, "-"), options)) ||
		    gp_list_contains(files, word) || strstr(word, BINDING_KEY) ||
		    mapping_names_cpus(word))
			return true;
	}
	return gp_command_sets_mask(command);
}

bool gp_binds_ranks(pid_t process)
{
	struct gp_strings command;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/cmdline", process);

	const bool binds =
		gp_strings_read(AT_FDCWD, path, &command) && command_binds_ranks(command.items);
	gp_strings_free(&command);
	return binds;
}

static bool parameter_file_binds(const char *home, const char *folder)
{
	struct gp_text path = {0};

	gp_text_add(&path, "%s/%s/mca-params.conf", home ? home : "", folder);

	const bool binds = path.data && gp_file_mentions(AT_FDCWD, path.data, BINDING_KEY);
	gp_text_free(&path);
	return binds;
}

/* Open MPI 4 passes its options on in these. Open MPI 5 only reads them. */
bool gp_environment_binds_ranks(char *const environment[])
{
	static const char *const bindings[] = {
		GP_RANKS_BOUND_VARIABLE,
		"OMPI_MCA_hwloc_base_binding_policy",
		"OMPI_MCA_hwloc_base_cpu_list",
		"OMPI_MCA_hwloc_base_cpu_set",
		"OMPI_MCA_orte_rankfile",
		"OMPI_MCA_rmaps_rank_file_path",
		"PRTE_MCA_hwloc_default_binding_policy",
		"PRTE_MCA_hwloc_default_cpu_list",
	};
	const char *const home = gp_environment_get(environment, "HOME");

	for (size_t i = 0; i < GP_LENGTH(bindings); i++) {
		if (gp_environment_get(environment, bindings[i]))
			return true;
	}
	return mapping_names_cpus(
		       gp_environment_get(environment, "OMPI_MCA_rmaps_base_mapping_policy")) ||
	       mapping_names_cpus(
		       gp_environment_get(environment, "PRTE_MCA_rmaps_default_mapping_policy")) ||
	       parameter_file_binds(home, ".openmpi") || parameter_file_binds(home, ".prte");
}
