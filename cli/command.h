/* What the commands of `gpupod` share. */
#ifndef GPUPOD_CLI_COMMAND_H
#define GPUPOD_CLI_COMMAND_H

#include <getopt.h>

#include "common/base/array.h"
#include "common/base/error.h"

enum gp_exit {
	GP_EXIT_FINE = 0,
	GP_EXIT_CHECK_FAILED = 1,
	GP_EXIT_BAD_INPUT = 2,
};

/* Prints "gpupod: line" on standard error. */
void gp_cli_say(const char *line);

/* Says why, and returns GP_EXIT_BAD_INPUT. */
enum gp_exit gp_cli_refuse(const char *format, ...) GP_PRINTF(1, 2);

/* What main() returns: `status`, unless the output could not be written. */
enum gp_exit gp_cli_finish(enum gp_exit status);

struct gp_cli_syntax {
	const char *help;             /* printed for --help, which every command has */
	const struct option *options; /* long options only; `val` is a small positive id */
	bool takes_operands;          /* if so, options end at the first, and optind is its index */
	/* Stores one option; the error needs no mention of the option's name. */
	bool (*accept)(void *settings, int id, const char *value, struct gpupod_error *error);
};

/* Returns true if the command should go on; otherwise it should return `*status`. */
bool gp_cli_parse(int argc, char *argv[], const struct gp_cli_syntax *syntax, void *settings,
		  enum gp_exit *status);

bool gp_cli_parse_count(const char *value, unsigned least, unsigned most, unsigned *count,
			struct gpupod_error *error);

#endif
