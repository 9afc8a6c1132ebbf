#include <strings.h>

#include "cli/inspect/commands.h"

int main(int argc, char *argv[])
{
	if (argc > 0 && strcasecmp(argv[0], "topo") == 0)
		return (int)gp_cli_finish(gp_cli_topo(argc, argv));
	if (argc > 0 && strcasecmp(argv[0], "capture") == 0)
		return (int)gp_cli_finish(gp_cli_capture(argc, argv));
	return (int)gp_cli_refuse("say `gpupod topo` or `gpupod capture`");
}
