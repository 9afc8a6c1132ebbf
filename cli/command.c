#include "cli/command.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "common/base/words.h"

#define MOST_OPTIONS 32
#define HELP INT_MAX

void gp_cli_say(const char *line)
{
	char printable[2048];

	gp_format_line(printable, sizeof(printable), "%s", line);
	fprintf(stderr, "gpupod: %s\n", printable);
}

enum gp_exit gp_cli_refuse(const char *format, ...)
{
	struct gp_text text = {0};
	va_list arguments;

	va_start(arguments, format);
	gp_text_vadd(&text, format, arguments);
	va_end(arguments);
	gp_cli_say(text.failed ? "out of memory" : gp_text_string(&text));
	gp_text_free(&text);
	return GP_EXIT_BAD_INPUT;
}

enum gp_exit gp_cli_finish(enum gp_exit status)
{
	if (fflush(stdout) != 0 || ferror(stdout))
		return gp_cli_refuse("cannot write the output: %s", strerror(errno));
	return status;
}

bool gp_cli_parse(int argc, char *argv[], const struct gp_cli_syntax *syntax, void *settings,
		  enum gp_exit *status)
{
	struct option options[MOST_OPTIONS + 2] = {{"help", no_argument, NULL, HELP}};
	struct gpupod_error error;
	int index = 0;

	for (size_t i = 0; i < MOST_OPTIONS && syntax->options[i].name; i++)
		options[i + 1] = syntax->options[i];
	*status = GP_EXIT_FINE;
	optind = 0;
	for (int at = 1; *status == GP_EXIT_FINE; at = optind) {
		const int id = getopt_long(argc, argv, "+:h", options, &index);

		if (id == -1)
			break;
		if (id == HELP || id == 'h') {
			fputs(syntax->help, stdout);
			return false;
		}
		if (id == ':')
			*status = gp_cli_refuse("%.64s needs a value", argv[at]);
		else if (id == '?')
			*status = gp_cli_refuse("'%.64s' is not an option of %s; see --help",
						argv[at], argv[0]);
		else if (!syntax->accept(settings, id, optarg, &error))
			*status = gp_cli_refuse("--%s: %s", options[index].name, error.message);
	}
	if (*status == GP_EXIT_FINE && optind < argc && !syntax->takes_operands)
		*status = gp_cli_refuse("unexpected '%.64s'; see --help", argv[optind]);
	return *status == GP_EXIT_FINE;
}

bool gp_cli_parse_count(const char *value, unsigned least, unsigned most, unsigned *count,
			struct gpupod_error *error)
{
	uint64_t number;

	if (!gp_parse_number(gp_trimmed(value), least, most, &number, error))
		return false;
	*count = (unsigned)number;
	return true;
}
