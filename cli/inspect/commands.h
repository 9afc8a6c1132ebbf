/* The commands that look at more of a node than gpupod.h shows. argv[0] is the command's name. */
#ifndef GPUPOD_INSPECT_COMMANDS_H
#define GPUPOD_INSPECT_COMMANDS_H

#include "cli/command.h"

enum gp_exit gp_cli_topo(int argc, char *argv[]);
enum gp_exit gp_cli_capture(int argc, char *argv[]);

#endif
