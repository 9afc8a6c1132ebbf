#include "job_submit/script.h"

#include <string.h>
#include <sys/param.h>

#include "common/base/array.h"
#include "common/base/words.h"

/* Up to the first newline that no backslash continues. */
static struct gp_span rest_of_command(const char *start)
{
	const char *end = strchrnul(start, '\n');

	while (*end && end[-1] == '\\')
		end = strchrnul(end + 1, '\n');
	return (struct gp_span){start, (size_t)(end - start)};
}

static bool takes_some_cpus(struct gp_span command)
{
	static const char *const options[] = {"--exact", "--exclusive", "--cpus-per-", " -c"};

	for (size_t i = 0; i < GP_LENGTH(options); i++) {
		if (memmem(command.start, command.length, options[i], strlen(options[i])))
			return true;
	}
	return false;
}

/* Not the '&' of "&&", ">&" or "&>". */
static bool goes_to_background(struct gp_span command)
{
	for (const char *at = command.start + 1; at < command.start + command.length; at++) {
		if (*at == '&' && !strchr("&<>|", at[-1]) && at[1] != '&' && at[1] != '>')
			return true;
	}
	return false;
}

enum gp_steps gp_script_steps(const char *script)
{
	enum gp_steps steps = GP_STEPS_WHOLE;

	while (script && (script = strstr(script, "srun"))) {
		const struct gp_span command = rest_of_command(script);

		if (takes_some_cpus(command))
			steps = goes_to_background(command) ? GP_STEPS_SIDE_BY_SIDE
							    : MAX(steps, GP_STEPS_EXACT);
		script += command.length;
	}
	return steps;
}
