/* The commands that `gpupod` runs itself, through libgpupod. argv[0] is the command's name. */
#ifndef GPUPOD_CLI_COMMANDS_H
#define GPUPOD_CLI_COMMANDS_H

#include "cli/command.h"

enum gp_exit gp_cli_plan(int argc, char *argv[]);
enum gp_exit gp_cli_check(int argc, char *argv[]);
enum gp_exit gp_cli_exec(int argc, char *argv[]);

#endif
