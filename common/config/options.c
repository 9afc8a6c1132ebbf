#include "common/config/options.h"

#include "common/base/words.h"

#define KEYWORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define VARIABLE(name) name, "SLURM_" name

const struct gp_option gp_option_table[GP_OPTION_COUNT] = {
	[GP_OPTION_ENABLED] = {NULL, "gpupod", VARIABLE("GPUPOD"), "on|off",
			       "Bind, check and set variables for steps that hold GPUs.",
			       KEYWORDS(GP_SWITCH_WORDS)},
	[GP_OPTION_BIND] = {"bind", "gpupod-bind", VARIABLE("GPUPOD_BIND"), "socket|local|none",
			    "Give each task its GPU's cores and a share of the rest of the socket "
			    "(default), its GPU's cores alone, or Slurm's own mask.",
			    KEYWORDS("socket", "local", "none")},
	[GP_OPTION_MAP] =
		{"map", "gpupod-map", VARIABLE("GPUPOD_MAP"), "cyclic|block|first",
		 "How the program assigns GPUs to ranks: in turn (default), to neighbouring ranks, "
		 "or GPU i alone to rank i even if some are left over.",
		 KEYWORDS("cyclic", "block", "first")},
	[GP_OPTION_VISIBLE] =
		{"visible", "gpupod-visible", VARIABLE("GPUPOD_VISIBLE"), "all|own|first",
		 "Leave CUDA_VISIBLE_DEVICES (default), narrow it to the task's GPUs, "
		 "or put those first.",
		 KEYWORDS("all", "own", "first")},
	[GP_OPTION_CHECK] = {NULL, "gpupod-check", VARIABLE("GPUPOD_CHECK"), "off|warn|fail",
			     "What a failed health check does.", KEYWORDS(GP_CHECK_WORDS)},
	[GP_OPTION_VERBOSE] = {"verbose", "gpupod-verbose", VARIABLE("GPUPOD_VERBOSE"), NULL,
			       "Print each task's GPUs, CPUs, memory and NICs.",
			       KEYWORDS("1", "0", "yes", "no", "on", "off", "true", "false")},
};

bool gp_options_set(struct gp_options *options, enum gp_option_id id, const char *value,
		    struct gpupod_error *error)
{
	unsigned choice = 0;

	if (value && !gp_parse_keyword(value, gp_option_table[id].keywords, &choice, error))
		return false;
	options->given[id] = gp_option_table[id].keywords[choice];
	switch (id) {
	case GP_OPTION_ENABLED:
		options->enabled = choice;
		break;
	case GP_OPTION_BIND:
		options->bind = choice;
		break;
	case GP_OPTION_MAP:
		options->map = choice;
		break;
	case GP_OPTION_VISIBLE:
		options->visible = choice;
		break;
	case GP_OPTION_CHECK:
		options->check = choice;
		break;
	case GP_OPTION_VERBOSE:
		options->verbose = choice % 2 == 0;
		break;
	case GP_OPTION_COUNT:
		break;
	}
	return true;
}

static bool read_variable(struct gp_options *options, enum gp_option_id id,
			  char *const environment[], const char *name, struct gpupod_error *error)
{
	const char *const value = options->given[id] ? NULL : gp_environment_get(environment, name);

	return !value || gp_trimmed(value).length == 0 ||
	       gp_options_set(options, id, value, error) ||
	       gp_fail(error, "%s: %s", name, error->message);
}

bool gp_options_read(struct gp_options *options, char *const environment[],
		     struct gpupod_error *error)
{
	for (enum gp_option_id id = 0; id < GP_OPTION_COUNT; id++) {
		if (!read_variable(options, id, environment, gp_option_table[id].variable, error) ||
		    !read_variable(options, id, environment, gp_option_table[id].forwarded, error))
			return false;
	}
	return true;
}
