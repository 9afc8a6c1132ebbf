#include "common/config/options.h"

#include "common/base/words.h"

#define KEYWORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

const struct gp_option gp_option_table[GP_OPTION_COUNT] = {
	[GP_OPTION_ENABLED] = {"gpupod", "GPUPOD", "on|off",
			       "Bind, check and set variables for steps that hold GPUs.",
			       KEYWORDS(GP_SWITCH_WORDS)},
	[GP_OPTION_BIND] = {"gpupod-bind", "GPUPOD_BIND", "socket|local|none",
			    "Give each task its GPU's cores and a share of the rest of the socket "
			    "(default), its GPU's cores alone, or Slurm's own mask.",
			    KEYWORDS("socket", "local", "none")},
	[GP_OPTION_MAP] =
		{"gpupod-map", "GPUPOD_MAP", "cyclic|block",
		 "How the program assigns GPUs to ranks when there are more ranks than GPUs.",
		 KEYWORDS("cyclic", "block")},
	[GP_OPTION_VISIBLE] =
		{"gpupod-visible", "GPUPOD_VISIBLE", "all|own|first",
		 "Leave CUDA_VISIBLE_DEVICES (default), narrow it to the task's GPUs, "
		 "or put those first.",
		 KEYWORDS("all", "own", "first")},
	[GP_OPTION_CHECK] = {"gpupod-check", "GPUPOD_CHECK", "off|warn|fail",
			     "What a failed health check does.", KEYWORDS(GP_CHECK_WORDS)},
	[GP_OPTION_VERBOSE] = {"gpupod-verbose", "GPUPOD_VERBOSE", NULL,
			       "Print each task's GPUs, CPUs, memory and NICs.",
			       KEYWORDS("1", "0", "yes", "no", "on", "off", "true", "false")},
};

bool gp_options_set(struct gp_options *options, enum gp_option_id id, const char *value,
		    struct gpupod_error *error)
{
	unsigned choice = 0;

	if (value && !gp_parse_keyword(value, gp_option_table[id].keywords, &choice, error))
		return false;
	options->given |= gp_bit(id);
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

bool gp_options_read(struct gp_options *options, char *const environment[],
		     struct gpupod_error *error)
{
	for (enum gp_option_id id = 0; id < GP_OPTION_COUNT; id++) {
		const char *const variable = gp_option_table[id].variable;
		const char *const value = gp_environment_get(environment, variable);

		if (!(options->given & gp_bit(id)) && value && gp_trimmed(value).length > 0 &&
		    !gp_options_set(options, id, value, error))
			return gp_fail(error, "%s: %s", variable, error->message);
	}
	return true;
}

void gp_options_default_to(struct gp_options *options, const struct gp_node_config *site)
{
	if (!(options->given & gp_bit(GP_OPTION_ENABLED)))
		options->enabled = site->by_default;
	if (!(options->given & gp_bit(GP_OPTION_CHECK)))
		options->check = site->check;
}
