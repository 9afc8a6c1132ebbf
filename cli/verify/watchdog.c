#include "cli/verify/watchdog.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"

static char last_words[256];

static void expire(int signal_number)
{
	(void)signal_number;
	(void)!write(STDERR_FILENO, last_words, strlen(last_words));
	_exit(GP_EXIT_CHECK_FAILED);
}

void gp_watchdog_arm(double seconds, const char *what)
{
	const char *const node = getenv("SLURMD_NODENAME");
	const unsigned limit = (unsigned)seconds;

	gp_watchdog_disarm();
	snprintf(last_words, sizeof(last_words), "gpupod: on %s, %s has not returned in %u s\n",
		 node ? node : "this node", what, limit);
	signal(SIGALRM, expire);
	alarm(limit);
}

void gp_watchdog_disarm(void)
{
	alarm(0);
}
